import { type Finding, LoopWatch, type Receipt, type Step, type Worker } from "../../core/index.ts";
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
  readonly #watchesLoops: boolean;
  /** Made at the second step, since many runs never take one. */
  #loops: LoopWatch | undefined;

  constructor(watchesLoops: boolean) {
    this.#watchesLoops = watchesLoops;
  }

  get loops(): Finding[] {
    return this.#loops?.findings() ?? [];
  }

  /** Adds a step that has ended. Gives the loop that it shows the run to be in, if it does. */
  add(step: Step, receipt: Receipt | undefined): Finding | undefined {
    const { steps, totals } = this;
    if (receipt) totals.addReceipt(receipt);
    else totals.add(step);
    if (steps.length < MAX_LISTED) steps.push(step);
    if (this.#watchesLoops && steps.length === 2) {
      this.#loops = new LoopWatch();
      this.#loops.see(steps[0] as Step, 0);
    }
    return this.#loops?.see(step, steps.length - 1);
  }

  /** Gives the worker's index, or its parent's if the list is full. */
  addWorker(worker: Worker): number {
    return this.workers.length < MAX_LISTED ? this.workers.push(worker) - 1 : worker.parent;
  }
}
