/** Nobody can choose names that collide. */
const SEED = Math.floor(Math.random() * 2 ** 32) | 0;

/** A `Dictionary` for queries, whose names are freshly read and may be a million. A `Map` takes five times as long. */
export class NameTable {
  readonly names: string[] = [];
  /** Pairs of a name's hash and its code plus one, at the first free place from its hash on. */
  readonly #slots: Int32Array;

  constructor(mostNames: number) {
    this.#slots = new Int32Array(2 << (32 - Math.clz32(mostNames * 1.5)));
  }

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
    return this.names.length - 1;
  }
}
