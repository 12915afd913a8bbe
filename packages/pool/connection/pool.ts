import type { Backend, Command, Reply } from "../backend/index.ts";

interface Queued {
  command: Command;
  resolve(reply: never): void;
  reject(error: Error): void;
}

/** The pool cannot be opened, or did not answer. */
export class PoolUnavailable extends Error {}

/** What happens to a pool that its users may want to know. */
export interface PoolEvents {
  /** A command failed. `first` if the one before it had not. */
  failed?(error: Error, first: boolean): void;
  recovered?(): void;
  /** The storage may have lost what it was told. */
  reconnected?(): void;
}

/** All that processes share. Commands that are sent together go to the storage as one batch. */
export class Pool {
  /** Such as `Redis at cache:6379` or a file's path. It holds no password. */
  readonly where: string;
  /** Whether it answers at once, being on this machine. */
  readonly isLocal: boolean;
  readonly #backend: Backend;
  readonly #events: PoolEvents;
  #queue: Queued[] = [];
  #down = false;

  constructor(
    backend: Backend,
    { where, isLocal }: Pick<Pool, "where" | "isLocal">,
    events: PoolEvents = {},
  ) {
    this.#backend = backend;
    this.where = where;
    this.isLocal = isLocal;
    this.#events = events;
  }

  /** Whether the latest batch failed. */
  get isDown(): boolean {
    return this.#down;
  }

  /** Rejects within seconds if the storage does not answer. */
  send<C extends Command>(command: C): Promise<Reply<C>> {
    if (this.#queue.length === 0) void Promise.resolve().then(() => this.#flush());
    return new Promise((resolve, reject) => this.#queue.push({ command, resolve, reject }));
  }

  /** Blocks the thread. It comes after all that was sent before, and gives undefined for a command that failed. */
  sendNow<C extends Command>(commands: C[]): (Reply<C> | undefined)[] {
    const queued = this.#queue.splice(0);
    const replies = this.#backend.runNow([...queued.map(({ command }) => command), ...commands]);
    this.#deliver(queued, replies);
    return replies
      .slice(queued.length)
      .map((reply) => (reply instanceof Error ? undefined : (reply as Reply<C>)));
  }

  close(): void {
    this.#backend.close();
  }

  async #flush(): Promise<void> {
    const queued = this.#queue.splice(0);
    if (queued.length > 0)
      this.#deliver(queued, await this.#backend.run(queued.map(({ command }) => command)));
  }

  #deliver(queued: Queued[], replies: (Reply | Error)[]): void {
    const described = (cause: Error) =>
      new PoolUnavailable(`the pool (${this.where}) is unavailable: ${cause.message}`, { cause });
    const failure = replies.find((reply) => reply instanceof Error);
    const wasDown = this.#down;
    this.#down = failure !== undefined;
    if (failure) this.#events.failed?.(described(failure), !wasDown);
    else if (wasDown) this.#events.recovered?.();
    for (const [at, { resolve, reject }] of queued.entries()) {
      const reply = replies[at];
      if (reply instanceof Error) reject(described(reply));
      else resolve(reply as never);
    }
  }
}
