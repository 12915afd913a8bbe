/** The best answer so far, for when the budget runs out. */
export class PartialAnswer {
  #value: unknown;
  #setByUser = false;

  get value(): unknown {
    return this.#value;
  }

  set(value: unknown): void {
    this.#value = value;
    this.#setByUser = true;
  }

  /** A model's text stands in until the user sets an answer. */
  offer(text: string | undefined): void {
    if (!this.#setByUser) this.#value = text || undefined;
  }
}
