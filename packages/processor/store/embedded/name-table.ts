/** Random, so that a sender cannot choose names whose hashes collide. */
const SEED = Math.floor(Math.random() * 2 ** 32) | 0;

/**
 * A `Dictionary` for queries, whose names are freshly read and may be a million, as when each URL is a task class.
 * With a `Map`, such a report takes 40% longer.
 */
export class NameTable {
  readonly names: string[] = [];
  /** Pairs of a name's hash and its code plus one, at the first free place from its hash on. */
  #slots = new Int32Array(256);

  codeOf(name: string): number {
    let hash = SEED;
    for (let i = 0; i < name.length; i++) {
      hash = Math.imul(hash ^ name.charCodeAt(i), 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    const slots = this.#slots;
    const mask = slots.length - 2;
    let at = hash & mask;
    for (; slots[at + 1] !== 0; at = (at + 2) & mask) {
      const code = (slots[at + 1] as number) - 1;
      if (slots[at] === hash && this.names[code] === name) return code;
    }
    slots[at] = hash;
    slots[at + 1] = this.names.push(name);
    if (4 * this.names.length > slots.length) this.#grow();
    return this.names.length - 1;
  }

  /** A table that was large from the start would scatter a few names over more memory than the caches hold. */
  #grow(): void {
    const old = this.#slots;
    const slots = new Int32Array(4 * old.length);
    const mask = slots.length - 2;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let at = (old[from] as number) & mask;
      while (slots[at + 1] !== 0) at = (at + 2) & mask;
      slots[at] = old[from] as number;
      slots[at + 1] = old[from + 1] as number;
    }
    this.#slots = slots;
  }
}
