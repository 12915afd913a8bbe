/** Numbers texts in the order in which they are first seen. */
export class Dictionary {
  readonly names: string[] = [];
  readonly #codes = new Map<string, number>();
  /** For each length of text, the code last asked for. Texts recur, and comparing is quicker than looking up. */
  readonly #recent = new Array<number>(32).fill(0);

  codeOf(name: string): number {
    const slot = name.length & 31;
    const recent = this.#recent[slot] as number;
    if (recent < this.names.length && this.names[recent] === name) return recent;
    let code = this.#codes.get(name);
    if (code === undefined) {
      code = this.names.push(name) - 1;
      this.#codes.set(name, code);
    }
    this.#recent[slot] = code;
    return code;
  }
}
