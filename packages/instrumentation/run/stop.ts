import type { BudgetExceededError } from "./budget-error.ts";

/** Tells those who listen, in a run and in its open children, that the budget has run out. */
export class Stop {
  readonly #controller = new AbortController();
  readonly #parent: Stop | undefined;
  readonly #children = new Set<Stop>();

  constructor(parent: Stop | undefined) {
    this.#parent = parent;
    if (!parent) return;
    parent.#children.add(this);
    if (parent.signal.aborted) this.abort(parent.signal.reason);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Calls back when the budget has run out, which may be at once. */
  listen(callback: () => void): void {
    if (this.signal.aborted) callback();
    else this.signal.addEventListener("abort", callback);
  }

  abort(reason: BudgetExceededError): void {
    if (this.signal.aborted) return;
    this.#controller.abort(reason);
    for (const child of this.#children) child.abort(reason);
  }

  /** For a run that has ended: its parent's stop no longer reaches it. */
  detach(): void {
    if (this.#parent) this.#parent.#children.delete(this);
  }
}
