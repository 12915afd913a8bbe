/** A map that keeps the entries that were set last, and at most `limit` of them. */
export class Recent<Key, Value> {
  readonly #limit: number;
  readonly #onForget: ((key: Key) => void) | undefined;
  readonly #entries = new Map<Key, Value>();

  constructor(limit: number, onForget?: (key: Key) => void) {
    this.#limit = limit;
    this.#onForget = onForget;
  }

  get size(): number {
    return this.#entries.size;
  }

  get(key: Key): Value | undefined {
    return this.#entries.get(key);
  }

  /** Oldest first. */
  keys(): Iterable<Key> {
    return this.#entries.keys();
  }

  set(key: Key, value: Value): void {
    this.#entries.delete(key);
    if (this.#entries.set(key, value).size > this.#limit) this.#forgetOldest();
  }

  delete(key: Key): boolean {
    return this.#entries.delete(key);
  }

  /** A large map forgets several at once, since finding its oldest entry means stepping over all the deleted ones. */
  #forgetOldest(): void {
    let left = Math.ceil(this.#limit / 256);
    for (const key of this.#entries.keys()) {
      this.#entries.delete(key);
      this.#onForget?.(key);
      if (--left === 0) return;
    }
  }
}
