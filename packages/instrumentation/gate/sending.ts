import { AsyncLocalStorage } from "node:async_hooks";

/** The requests that have passed the gate and wait for their response, so that no lower layer meets them as new. */
export class Sending {
  readonly #byPath = new Map<string, number>();
  readonly #within = new AsyncLocalStorage<{ waiting: boolean }>();

  /** Whether the calling code is sending one. This holds through a redirect, and a proxy that changes the path. */
  get here(): boolean {
    return this.#within.getStore()?.waiting ?? false;
  }

  /** How many go to this path. This holds through a queue that loses async context. */
  to(path: string): number {
    return this.#byPath.get(path) ?? 0;
  }

  async during<T>(path: string, send: () => Promise<T>): Promise<T> {
    const state = { waiting: true };
    this.#byPath.set(path, this.to(path) + 1);
    try {
      return await this.#within.run(state, send);
    } finally {
      state.waiting = false;
      if (this.to(path) > 1) this.#byPath.set(path, this.to(path) - 1);
      else this.#byPath.delete(path);
    }
  }
}
