/** The best answer so far, for when the budget runs out. */
export class PartialAnswer {
  #value: unknown;
  #setByUser = false;
  readonly #keepsText: boolean;

  /** @param keepsText False for a conversation. It may have joined two callers, so it must not hand one's text to the other. */
  constructor(keepsText: boolean) {
    this.#keepsText = keepsText;
  }

  get value(): unknown {
    return this.#value;
  }

  set(value: unknown): void {
    this.#value = value;
    this.#setByUser = true;
  }

  /** A model's text stands in until the user sets an answer. */
  offer(text: string | undefined): void {
    if (this.#keepsText && !this.#setByUser) this.#value = text || undefined;
  }
}
