import type { Account } from "./account.ts";
import type { Ledger, Place, StepBudget } from "./ledger.ts";
import type { Refusal } from "./refusal.ts";
import { RUNGS, type Rung } from "./rungs.ts";

export interface Admitted {
  type: "admit";
  /** The rungs that changed the step. */
  rungs: readonly Rung[];
  /** In shadow mode: the rung or the ceiling that enforcement would have applied. */
  shadow?: string | undefined;
  /** Of a model call: the output tokens held for, per choice. */
  outputTokens?: number;
  /** In shadow mode: the output tokens that enforcement would have held for. */
  shadowOutputTokens?: number | undefined;
}

/** Works out what to do with a step, and changes nothing. `ladder` is false for the plan that a run in shadow mode follows. */
type Planner<Plan> = (budget: StepBudget, ladder: boolean) => Plan | Refusal;

const isAdmitted = (plan: { type: string }): plan is Admitted => plan.type === "admit";
const isRefusal = (plan: { type: string }): plan is Refusal => plan.type === "refuse";

/** The accounts that can delay or refuse a step. */
export const binding = (accounts: readonly Account[]): readonly Account[] =>
  accounts.every((account) => account.enforced) ? accounts : accounts.filter((account) => account.enforced);

/**
 * Plans a step and records the verdict on its run. A run in shadow mode is planned twice: under its own
 * policy for the record, and for real under only the ceilings that enforcing ancestors set.
 */
export function decide<Plan extends { type: string }>(
  { ledger, place, accounts }: StepBudget,
  now: number,
  planner: Planner<Plan>,
): Plan | Refusal {
  const { ended } = ledger;
  const plan = ended
    ? afterTheEnd(ended)
    : planner({ ledger, place, accounts: binding(accounts) }, ledger.enforced);
  if (ledger.enforced || !isAdmitted(plan)) return record(ledger, place, plan, now);
  const would = record(ledger, place, planner({ ledger, place, accounts }, true), now);
  if (isRefusal(would)) plan.shadow = would.ceiling;
  if (isAdmitted(would)) {
    plan.shadow = would.rungs.at(-1);
    plan.shadowOutputTokens = would.outputTokens;
  }
  return plan;
}

const afterTheEnd = (ended: Refusal): Refusal => ({
  ...ended,
  severity: "ends",
  cause: `the run ended at an earlier step, because ${ended.cause}`,
});

function record<Plan extends { type: string }>(ledger: Ledger, place: Place, plan: Plan, now: number): Plan {
  const { outcome } = ledger;
  if (isAdmitted(plan)) {
    outcome.admitted();
    for (const rung of plan.rungs) ledger.note(rung, now);
  } else if (isRefusal(plan) && place.optional && !ledger.ended) {
    plan.severity = "skips";
  } else if (isRefusal(plan)) {
    // A branch that runs out leaves its siblings and the join to go on.
    if (place.branch && plan.severity === "ends" && plan.ceiling !== "wallClock" && !ledger.ended) {
      plan.severity = "blocks";
    }
    const rung = RUNGS.find((each) => each === plan.ceiling);
    if (rung) ledger.note(rung, now);
    outcome.refused(plan, now);
    if (plan.severity === "skips" && !rung) ledger.note("step_refused", now);
  }
  return plan;
}
