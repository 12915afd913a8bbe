/** A map that keeps at least its latest `size` entries, and at most twice as many. */
export class Recent<Key, Value> {
  readonly #size: number;
  #newer = new Map<Key, Value>();
  #older = new Map<Key, Value>();

  constructor(size: number) {
    this.#size = size;
  }

  get(key: Key): Value | undefined {
    return this.#newer.get(key) ?? this.#older.get(key);
  }

  set(key: Key, value: Value): void {
    if (this.#newer.set(key, value).size < this.#size) return;
    this.#older = this.#newer;
    this.#newer = new Map();
  }
}
