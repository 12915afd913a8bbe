import { type Context, createContextKey } from "@opentelemetry/api";
import type { Run } from "./run.ts";
import { scopeOf } from "./scope.ts";

/** A run may leave a few calls behind, such as one for a title. More look like other people's jobs. */
const TOLERATED = 4;

const BOUND_TO = createContextKey("runledger.bound-to");

/** Marks work that was tied to its run on purpose, and so may well outlast it. */
export const expectLateSteps = (context: Context): Context =>
  context.setValue(BOUND_TO, scopeOf(context).run);

/** The steps that begin after `withRun` has returned, as when a queue runs every job in its first caller's context. */
export class LateSteps {
  readonly #run: Run;
  #count = 0;

  constructor(run: Run) {
    this.#run = run;
  }

  add(context: Context): void {
    const run = this.#run;
    if (run.boundary !== "withRun" || context.getValue(BOUND_TO) === run || ++this.#count <= TOLERATED)
      return;
    run.services.warnings.once(
      "late steps",
      `a finished run of class "${run.labels.taskClass}" keeps receiving steps, and is charged for them. If they are other runs' jobs ` +
        'in a queue or pool, queue each as bind(job), with bind from "runledger". If they are its own, await them inside withRun.',
    );
  }
}
