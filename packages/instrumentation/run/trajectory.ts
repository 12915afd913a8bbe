import {
  type Ledger,
  LoopBreaker,
  type PathologyKind,
  type Receipt,
  type Refusal,
  type Step,
  type Worker,
} from "../../core/index.ts";
import { Totals } from "./totals.ts";

/** Past this many, steps and workers still count in the totals but are left out of the lists. */
const MAX_LISTED = 100_000;

/** What a run and its child runs have done so far. */
export class Trajectory {
  /** In the order that they ended. */
  readonly steps: Step[] = [];
  readonly totals = new Totals();
  /** The child runs at all levels. Only the outermost run lists any. */
  readonly workers: Worker[] = [];
  readonly #ledger: Ledger;
  /** Made at the first step, since many runs never take one. */
  #breaker: LoopBreaker | undefined;
  #missedCache = false;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  get pathologies(): PathologyKind[] {
    const kinds = new Set(this.#breaker?.findings().map(({ kind }) => kind));
    if (this.#missedCache && this.#ledger.policy.loops !== "off") kinds.add("cache_miss");
    return [...kinds];
  }

  /** Adds a step that has ended. Gives the refusal that must end the run, if it is in a loop. */
  add(step: Step, receipt: Receipt | undefined, now: number): Refusal | undefined {
    const { steps, totals } = this;
    if (receipt) totals.addReceipt(receipt);
    else totals.add(step);
    if (steps.length < MAX_LISTED) steps.push(step);
    if (step.cacheMiss) this.#missedCache = true;
    this.#breaker ??= new LoopBreaker(this.#ledger);
    return this.#breaker.see(step, steps.length - 1, now);
  }

  /** Gives the worker's index, or its parent's if the list is full. */
  addWorker(worker: Worker): number {
    return this.workers.length < MAX_LISTED ? this.workers.push(worker) - 1 : worker.parent;
  }
}
