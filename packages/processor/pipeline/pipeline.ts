import type { Policy } from "../../core/index.ts";
import { type Destination, Forwarder } from "../forward/index.ts";
import type { Spool } from "../spool/index.ts";
import type { Store } from "../store/index.ts";
import { Intake } from "./intake.ts";
import { Recorder } from "./recorder.ts";
import { Sweeper } from "./sweeper.ts";

const TICK_MS = 250;

export interface PipelineOptions {
  spool: Spool;
  store: Store;
  policy: Policy;
  dataDir: string;
  destinations: readonly Destination[];
  /** This processor's name in `via`. */
  id: string;
}

/** A batch's way through the processor: into the spool, then both to the destinations and into runs. */
export class Pipeline {
  readonly intake: Intake;
  readonly forwarder: Forwarder;
  readonly recorder: Recorder;
  readonly spool: Spool;
  readonly #sweeper: Sweeper;
  #timer: NodeJS.Timeout | undefined;

  constructor({ spool, store, policy, dataDir, destinations, id }: PipelineOptions) {
    this.spool = spool;
    this.recorder = new Recorder({ store, spool, policy, summarise: destinations.length > 0 });
    this.forwarder = new Forwarder(spool, destinations, id, policy.processor.maxSpoolBytes);
    this.#sweeper = new Sweeper(spool);
    this.intake = new Intake({
      spool,
      dataDir,
      maxSpoolBytes: policy.processor.maxSpoolBytes,
      onSpooled: (spooled, spans) => {
        this.recorder.add(spooled, spans);
        if (this.recorder.crowded) this.#tick();
        else this.forwarder.wake();
      },
    });
  }

  start(): void {
    this.#tick();
    this.#timer = setInterval(() => this.#tick(), TICK_MS);
  }

  /** Stores everything that was taken, and gives the destinations `graceMs` to catch up. */
  async close(graceMs: number): Promise<void> {
    clearInterval(this.#timer);
    await this.intake.close();
    this.recorder.record(true);
    this.forwarder.wake();
    await this.forwarder.close(graceMs);
    // Once more, to move past the summary spans just made.
    this.recorder.record(true);
    this.#sweeper.sweep(this.#unneeded, true);
  }

  get #unneeded(): number {
    return Math.min(this.recorder.recorded, this.forwarder.done);
  }

  #tick(): void {
    this.recorder.record();
    this.forwarder.wake();
    this.#sweeper.sweep(this.#unneeded);
  }
}
