import type { Policy, RunRecord, RunSummary } from "../../core/index.ts";
import { Assembler } from "../assemble/index.ts";
import { summaryBatches } from "../forward/index.ts";
import { log } from "../log.ts";
import { readBatch, type SpanBatch } from "../read/index.ts";
import { Outbox, type Spool, type Spooled } from "../spool/index.ts";
import type { Store } from "../store/index.ts";

const RECORDED = "recordedSequence";
/** How long one `record` may spend on batches that wait in the spool. */
const REPLAY_MS = 150;
const RETRY_MS = 2000;

export interface RecorderOptions {
  store: Store;
  spool: Spool;
  policy: Policy;
  /** Whether there is a destination to make summary spans for. */
  summarise: boolean;
}

/**
 * Turns the spool's batches into stored runs. Runs, their summary spans and its place in the spool change
 * in one transaction, so after a crash or a failed write it goes back to that place and nothing doubles.
 */
export class Recorder {
  /** Every batch up to this sequence is safe in the store. */
  recorded: number;
  readonly #options: RecorderOptions;
  readonly #outbox: Outbox;
  /** Absent after a failed write, when what it remembered is no longer true. */
  #assembler: Assembler | undefined;
  #added: number;
  #failedAt = 0;

  constructor(options: RecorderOptions) {
    const { store, spool } = options;
    this.#options = options;
    this.#outbox = new Outbox(store.db, spool);
    this.recorded = store.state<number>(RECORDED) ?? 0;
    spool.continueFrom(this.recorded);
    this.#added = this.recorded;
    this.#assembler = new Assembler(options);
  }

  /** Whether `record` should be called without waiting for its turn. */
  get crowded(): boolean {
    return this.#assembler?.crowded ?? false;
  }

  usePolicy(policy: Policy): void {
    this.#options.policy = policy;
    this.#assembler?.usePolicy(policy);
  }

  openRuns(): Iterable<RunSummary> {
    return this.#assembler?.openRuns() ?? [];
  }

  openRunsOf(traceId: string): RunRecord[] {
    return this.#assembler?.openRunsOf(traceId) ?? [];
  }

  runHolding(traceId: string, spanId: string): string | null | undefined {
    return this.#assembler?.runHolding(traceId, spanId);
  }

  /** Takes a batch that has just been read and spooled. If older ones wait, it is read again in its turn. */
  add({ sequence, body }: Spooled, spans: SpanBatch): void {
    if (!this.#assembler || this.#added !== sequence - body.length) return;
    this.#assembler.add(spans, sequence, Date.now());
    this.#added = sequence;
  }

  /** Stores the runs that are due; with `all`, everything that is only in memory. */
  record(all = false): void {
    if (!this.#assembler && performance.now() - this.#failedAt < RETRY_MS) return;
    try {
      this.#assembler ??= new Assembler(this.#options);
      this.#replay(this.#assembler);
      this.#commit(this.#assembler, all);
    } catch (error) {
      log.error("cannot write to the store; batches wait in the spool", { error });
      this.#assembler = undefined;
      this.#added = this.recorded;
      this.#failedAt = performance.now();
      return;
    }
    try {
      const caughtUp = this.#added === this.#options.spool.head;
      this.#outbox.moveToSpool();
      if (caughtUp) this.#added = this.#options.spool.head;
    } catch (error) {
      log.error("cannot spool summary spans; they wait in the store", { error });
    }
  }

  /** Call before reading the store, so that whoever sends spans and then looks finds their runs. */
  catchUp(): void {
    if (this.#assembler?.hurry()) this.record();
  }

  #replay(assembler: Assembler): void {
    const { spool } = this.#options;
    const deadline = performance.now() + REPLAY_MS;
    while (performance.now() < deadline && !assembler.crowded) {
      const batch = spool.after(this.#added);
      if (!batch) {
        this.#added = spool.head;
        return;
      }
      try {
        if (!batch.own) assembler.add(readBatch(batch.body, batch.encoding), batch.sequence, Date.now());
      } catch (error) {
        log.error("skipping a damaged batch in the spool", { error });
      }
      this.#added = batch.sequence;
    }
  }

  #commit(assembler: Assembler, all: boolean): void {
    const { store, summarise } = this.#options;
    this.recorded = store.transaction(() => {
      const finished = assembler.flush(Date.now(), { all });
      if (summarise) {
        // A backend cannot revise a span, so a summary keeps the figures that its run was first stored with.
        const fresh = finished.filter(({ revised }) => !revised).map(({ run }) => run);
        for (const batch of summaryBatches(fresh)) this.#outbox.put(batch);
      }
      const recorded = Math.min(this.#added, assembler.oldestWaiting - 1);
      if (recorded !== this.recorded) store.setState(RECORDED, recorded);
      return recorded;
    });
  }
}
