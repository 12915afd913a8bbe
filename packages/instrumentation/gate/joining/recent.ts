/** A map that keeps the `size` entries that were set last. */
export class Recent<Key, Value> {
  readonly #size: number;
  readonly #entries = new Map<Key, Value>();
  /** It is kept, since a new iterator would have to step over all that has been deleted. */
  #oldestFirst: Iterator<Key> | undefined;

  constructor(size: number) {
    this.#size = size;
  }

  get(key: Key): Value | undefined {
    return this.#entries.get(key);
  }

  set(key: Key, value: Value): void {
    this.#entries.delete(key);
    if (this.#entries.set(key, value).size <= this.#size) return;
    this.#oldestFirst ??= this.#entries.keys();
    this.#entries.delete(this.#oldestFirst.next().value);
  }
}
