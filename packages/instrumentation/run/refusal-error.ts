import type { Refusal } from "../../core/index.ts";
import { BudgetExceededError } from "./budget-error.ts";
import type { RunLabels } from "./identity.ts";
import type { PartialAnswer } from "./partial-answer.ts";
import { type Boundary, type Spent, trajectoryOf } from "./result.ts";
import type { Trajectory } from "./trajectory.ts";

interface RefusedRun {
  id: string;
  boundary: Boundary;
  labels: RunLabels;
  spent: Spent;
  trajectory: Trajectory;
  partial: PartialAnswer;
}

const BOUNDARIES: Record<Boundary, string> = {
  withRun: "one withRun call",
  lease: "one lease",
  exec: "one command",
  gate: "the calls that name one run",
  process: "one process",
  request: "one incoming request",
  agent: "one agent loop",
  conversation: "one conversation",
  call: "one call outside any run",
};

/** The error for a refusal of `what`, with the run as it stands now. */
export function refusalError(
  run: RefusedRun,
  { ceiling, cause, resetsAt }: Refusal,
  what: string,
): BudgetExceededError {
  const { boundary } = run;
  const { steps } = run.trajectory;
  const { length } = steps;
  const { taskClass } = run.labels;
  return new BudgetExceededError(
    `Runledger refused ${what} in a run of task class ${JSON.stringify(taskClass)} (${BOUNDARIES[boundary]}): ${cause}`,
    {
      exceeded: ceiling,
      resetsAt,
      runId: run.id,
      taskClass,
      boundary,
      spent: run.spent,
      get trajectory() {
        return trajectoryOf(steps.slice(0, length));
      },
      partial: run.partial.value,
    },
  );
}
