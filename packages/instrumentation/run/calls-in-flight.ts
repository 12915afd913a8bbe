import type { Step } from "../../core/index.ts";
import type { BudgetExceededError } from "./budget-error.ts";

interface Unsettled {
  /** The step as it would be booked if its reply never came. */
  asIfLost(): Step;
  /** Books it so. */
  abandon(): void;
  /** Aborts it, where its run can be stopped or has a deadline. */
  cutOff(error: BudgetExceededError): void;
}

/** The model calls of a run and its children that have been sent and not yet settled. */
export class CallsInFlight {
  readonly calls = new Set<Unsettled>();
  readonly #parent: CallsInFlight | undefined;
  readonly #waiting: (() => void)[] = [];

  constructor(parent: CallsInFlight | undefined) {
    this.#parent = parent;
  }

  add(call: Unsettled): void {
    this.calls.add(call);
    this.#parent?.add(call);
  }

  delete(call: Unsettled): void {
    this.calls.delete(call);
    if (this.calls.size === 0) for (const callback of this.#waiting.splice(0)) callback();
    this.#parent?.delete(call);
  }

  /** Calls back when there are none, which may be at once. */
  whenNone(callback: () => void): void {
    if (this.calls.size === 0) callback();
    else this.#waiting.push(callback);
  }
}
