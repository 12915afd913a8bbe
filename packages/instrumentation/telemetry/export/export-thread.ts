import type * as Threads from "node:worker_threads";
// This path leads to the same file from packages/ and from dist/.
import loadProgram from "../../../../dist/bundles/load-program.cjs";
import { DRAINS_DONE, type FromThread, type ThreadData, type ToThread, UNSENT } from "./messages.ts";
import type { Batch } from "./sender.ts";
import type { Target } from "./settings.ts";

/** The thread gives up on a silent endpoint sooner. This covers a slow start or a long backlog. */
const MAX_DRAIN_MS = 5000;

/**
 * Runs the SDK's exporters on a thread of their own. There they are unseen by the host's HTTP
 * instrumentation, never keep the process alive, and can finish while it is exiting.
 */
export class ExportThread {
  // Not imported, since some runtimes have no such module.
  readonly #threads: typeof Threads = process.getBuiltinModule("node:worker_threads");
  readonly #counters = new Int32Array(new SharedArrayBuffer(8));
  readonly #port: Threads.MessagePort;
  /** Each caller of `drain`, with the number of the drain that it waits for. */
  readonly #waiting = new Map<() => void, number>();
  readonly #warn: (message: string) => void;
  #failed = false;
  #drains = 0;
  #undrained = false;

  /**
   * @param needsSdk gRPC and metrics need the whole Node SDK, which is several times the size.
   * @throws If the runtime allows no thread.
   */
  constructor(needsSdk: boolean, warn: (message: string) => void) {
    const { MessageChannel, Worker } = this.#threads;
    const { port1, port2 } = new MessageChannel();
    new Worker(loadProgram(needsSdk), {
      eval: true,
      // Neither our preload nor the host's belongs on this thread.
      execArgv: [],
      env: { ...process.env, NODE_OPTIONS: "" },
      workerData: { port: port2, counters: this.#counters } satisfies ThreadData,
      transferList: [port2],
    })
      .on("error", (error) => this.#fail(error))
      .unref();
    this.#port = port1;
    this.#port.on("message", (message: FromThread) => this.#receive(message)).unref();
    this.#warn = warn;
  }

  /** How many spans and measurements are not yet delivered or given up on. */
  get unsent(): number {
    return Atomics.load(this.#counters, UNSENT);
  }

  send(target: Target, batch: Batch): void {
    if (this.#failed) return;
    this.#port.postMessage({ target, batch } satisfies ToThread);
    Atomics.add(this.#counters, UNSENT, batch.length);
    this.#undrained = true;
  }

  /** Resolves once all that was handed over is delivered or given up on. */
  async drain(): Promise<void> {
    const drain = this.#askToDrain();
    if (drain === undefined) return;
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      timer = setTimeout(resolve, MAX_DRAIN_MS);
      this.#waiting.set(resolve, drain);
    });
    clearTimeout(timer);
  }

  drainBlocking(): void {
    const drain = this.#askToDrain();
    const inTime = drain === undefined || this.#blockUntil(drain);
    const take = () => this.#threads.receiveMessageOnPort(this.#port);
    for (let next = take(); next; next = take()) this.#receive(next.message);
    if (!inTime) this.#warn(`some spans were still unsent after ${MAX_DRAIN_MS} ms at exit.`);
  }

  #blockUntil(drain: number): boolean {
    const deadline = performance.now() + MAX_DRAIN_MS;
    for (;;) {
      const done = Atomics.load(this.#counters, DRAINS_DONE);
      if (done >= drain) return true;
      if (Atomics.wait(this.#counters, DRAINS_DONE, done, deadline - performance.now()) === "timed-out")
        return false;
    }
  }

  /** The number of the drain to wait for, if any. */
  #askToDrain(): number | undefined {
    if (this.#failed) return undefined;
    if (this.#undrained) this.#port.postMessage({ drain: ++this.#drains } satisfies ToThread);
    this.#undrained = false;
    return Atomics.load(this.#counters, DRAINS_DONE) < this.#drains ? this.#drains : undefined;
  }

  #receive(message: FromThread): void {
    if ("warning" in message) this.#warn(message.warning);
    else if ("print" in message) process.stdout.write(message.print);
    else this.#wakeUpTo(message.drained);
  }

  #fail(error: unknown): void {
    this.#failed = true;
    this.#warn(`spans are not exported, since the export thread failed (${error}). Budgets still hold.`);
    this.#wakeUpTo(this.#drains);
  }

  #wakeUpTo(drained: number): void {
    for (const [wake, drain] of this.#waiting) {
      if (drain > drained) continue;
      this.#waiting.delete(wake);
      wake();
    }
  }
}
