import type * as Threads from "node:worker_threads";
import type { Backend, Command, Reply } from "../backend/index.ts";
import type { FromThread, Link, RedisSettings, ToThread } from "./messages.ts";

/** The longest that an exit waits. */
const BLOCK_MS = 3000;

type Replies = (Reply | Error)[];

/**
 * A pool on Redis or Valkey. The client runs on a thread of its own. There it can write while the process
 * exits, never keeps the process alive, and is unseen by the host's instrumentation and its bundler.
 */
export class RedisBackend implements Backend {
  readonly #answered = new Int32Array(new SharedArrayBuffer(4));
  readonly #waiting = new Map<number, (replies: Replies | Error) => void>();
  readonly #onReconnect: () => void;
  readonly #started: Promise<void>;
  #thread: { threads: typeof Threads; worker: Threads.Worker; port: Threads.MessagePort } | undefined;
  #failure = new Error("its client is still loading");
  #lastId = 0;

  constructor(settings: RedisSettings, onReconnect: () => void) {
    this.#onReconnect = onReconnect;
    this.#started = this.#start(settings).catch((error) => this.#fail(error));
  }

  async run(commands: Command[]): Promise<Replies> {
    if (!this.#thread) await this.#started;
    return new Promise((resolve) => this.#send({ commands }, resolve));
  }

  runNow(commands: Command[]): Replies {
    let replies: Replies | undefined;
    this.#send({ commands, last: true }, (given) => {
      replies = given;
    });
    for (const deadline = performance.now() + BLOCK_MS; !replies && this.#thread; ) {
      const { threads, port } = this.#thread;
      const answered = Atomics.load(this.#answered, 0);
      const next = threads.receiveMessageOnPort(port);
      if (next) this.#receive(next.message);
      else if (Atomics.wait(this.#answered, 0, answered, deadline - performance.now()) === "timed-out") break;
    }
    return replies ?? commands.map(() => new Error(`it did not answer in ${BLOCK_MS} ms`));
  }

  close(): void {
    void this.#started.then(() => this.#thread?.worker.terminate());
  }

  async #start(settings: RedisSettings): Promise<void> {
    // This path leads to the same file from packages/ and from dist/.
    const { default: program } = await import("../../../dist/bundles/redis.thread.cjs");
    const threads = process.getBuiltinModule("node:worker_threads");
    const { port1: port, port2 } = new threads.MessageChannel();
    const worker = new threads.Worker(program, {
      eval: true,
      // Neither our preload nor the host's belongs on this thread.
      execArgv: [],
      env: { ...process.env, NODE_OPTIONS: "" },
      workerData: { port: port2, answered: this.#answered, settings } satisfies Link,
      transferList: [port2],
    });
    worker.on("error", (error) => this.#fail(error)).unref();
    port.on("message", (message: FromThread) => this.#receive(message)).unref();
    this.#thread = { threads, worker, port };
  }

  #send(message: Omit<ToThread, "id">, resolve: (replies: Replies) => void): void {
    const answer = (given: Replies | Error) =>
      resolve(Array.isArray(given) ? given : message.commands.map(() => given));
    if (!this.#thread) {
      answer(this.#failure);
      return;
    }
    const id = ++this.#lastId;
    this.#waiting.set(id, answer);
    this.#thread.port.ref();
    this.#thread.port.postMessage({ id, ...message } satisfies ToThread);
  }

  #receive(message: FromThread): void {
    if ("reconnected" in message) this.#onReconnect();
    else {
      this.#waiting.get(message.id)?.(message.replies);
      this.#waiting.delete(message.id);
    }
    if (this.#waiting.size === 0) this.#thread?.port.unref();
  }

  #fail(error: unknown): void {
    this.#failure = new Error(`its client needs a worker thread, which failed: ${error}`);
    this.#thread?.port.close();
    this.#thread = undefined;
    for (const answer of this.#waiting.values()) answer(this.#failure);
    this.#waiting.clear();
  }
}
