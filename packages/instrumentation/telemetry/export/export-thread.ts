import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads";
// This path leads to the same file from packages/ and from dist/.
import loadProgram from "../../../../dist/bundles/load-program.cjs";
import { warnOnce } from "../../warn.ts";
import { DRAINS_DONE, type FromThread, type Link, type ToThread, UNSENT_BYTES } from "./messages.ts";
import type { Target } from "./settings.ts";

/** About 50,000 spans. */
const MAX_UNSENT_BYTES = 32 * 1024 * 1024;
/** The thread gives up on a silent endpoint sooner. This covers a slow start or a long backlog. */
const MAX_DRAIN_MS = 5000;

const warn = (message: string) => warnOnce("export", message);

/**
 * Runs the exporters on a thread of their own, started with the first batch. There they are unseen by the
 * host's HTTP instrumentation, never keep the process alive, and can finish while it is exiting.
 */
export class ExportThread {
  readonly #counters = new Int32Array(new SharedArrayBuffer(8));
  readonly #port: MessagePort;
  readonly #farPort: MessagePort;
  readonly #waiting = new Map<number, () => void>();
  readonly #needsSdk: boolean;
  #state: "unstarted" | "running" | "failed" = "unstarted";
  #drains = 0;
  #undrained = false;

  /** gRPC and metrics need the whole Node SDK, which is several times the size and loaded only for them. */
  constructor(needsSdk: boolean) {
    ({ port1: this.#port, port2: this.#farPort } = new MessageChannel());
    this.#port.on("message", (message: FromThread) => this.#receive(message)).unref();
    this.#needsSdk = needsSdk;
  }

  send(target: Target, batch: Uint8Array<ArrayBuffer>): void {
    this.#start();
    if (this.#state === "failed") return;
    if (Atomics.load(this.#counters, UNSENT_BYTES) > MAX_UNSENT_BYTES) {
      warn(
        `${MAX_UNSENT_BYTES >> 20} MB of spans wait to be exported, so new ones are dropped. Budgets still hold.`,
      );
      return;
    }
    Atomics.add(this.#counters, UNSENT_BYTES, batch.length);
    this.#undrained = true;
    // Copied: once any buffer has been transferred, V8 checks every use of a typed array in the whole process.
    this.#port.postMessage({ target, batch } satisfies ToThread);
  }

  /** Resolves once all that was handed over is delivered or given up on. */
  async drain(): Promise<void> {
    const drain = this.#askToDrain();
    if (drain === undefined) return;
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      timer = setTimeout(resolve, MAX_DRAIN_MS);
      this.#waiting.set(drain, resolve);
    });
    clearTimeout(timer);
    this.#waiting.delete(drain);
  }

  drainBlocking(): void {
    const drain = this.#state === "running" ? this.#askToDrain() : undefined;
    const inTime = drain === undefined || this.#blockUntil(drain);
    for (let next = receiveMessageOnPort(this.#port); next; next = receiveMessageOnPort(this.#port)) {
      this.#receive(next.message);
    }
    if (!inTime) warn(`some spans were still unsent after ${MAX_DRAIN_MS} ms at exit.`);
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

  /** The number of the drain to wait for, if any. What one drain gave up on is not waited for again. */
  #askToDrain(): number | undefined {
    if (this.#state === "failed") return undefined;
    if (this.#undrained) this.#port.postMessage({ drain: ++this.#drains } satisfies ToThread);
    this.#undrained = false;
    return Atomics.load(this.#counters, DRAINS_DONE) < this.#drains ? this.#drains : undefined;
  }

  #start(): void {
    if (this.#state !== "unstarted") return;
    this.#state = "running";
    try {
      // Neither our preload nor the host's belongs on this thread.
      const env = { ...process.env, NODE_OPTIONS: "" };
      const workerData: Link = { port: this.#farPort, counters: this.#counters };
      new Worker(loadProgram(this.#needsSdk), {
        eval: true,
        execArgv: [],
        env,
        workerData,
        transferList: [this.#farPort],
      })
        .on("error", (error) => this.#fail(error))
        .unref();
    } catch (error) {
      this.#fail(error);
    }
  }

  #receive(message: FromThread): void {
    if ("warning" in message) warn(message.warning);
    else if ("print" in message) process.stdout.write(message.print);
    else this.#waiting.get(message.drained)?.();
  }

  #fail(error: unknown): void {
    this.#state = "failed";
    warn(`spans are not exported, since the export thread failed (${error}). Budgets still hold.`);
    for (const resolve of this.#waiting.values()) resolve();
  }
}
