import { respellKind, skipsKind, VERIFICATION } from "../../core/index.ts";
import { budgetErrorIn } from "./budget-error.ts";
import { byDeadline } from "./deadline.ts";
import type { Runtime } from "./runtime.ts";

/**
 * The options of `step`.
 *
 * @example
 * const better = await step("reflection", () => improve(draft), { fallback: draft });
 */
export interface StepOptions<Fallback> {
  /** The result if the policy leaves the step out, or its kind's share runs out, while the run goes on. */
  fallback: Fallback;
}

/** Runs `fn` as one round of a step kind, unless the ladder skips that kind. */
export async function inStep(
  runtime: Runtime,
  given: string,
  fn: () => unknown,
  options?: StepOptions<unknown>,
): Promise<unknown> {
  const kind = respellKind(given);
  const run = runtime.runOf();
  const enter = () => runtime.inScope({ kind, round: {} }, fn);
  if (!run) return enter();
  if (skipsKind(run.ledger, kind, run.now())) return options?.fallback;
  const { steps } = run.trajectory;
  const before = steps.length;
  try {
    const value = await byDeadline(run, kind, `a ${kind} step`, enter());
    // A check in plain code counts as it is. One that takes steps counts when one of them succeeds.
    if (kind === VERIFICATION && !steps.slice(before).some((each) => each.kind === kind)) run.ledger.verify();
    return value;
  } catch (error) {
    const refused = budgetErrorIn(error);
    // The rung may be reached only part of the way through the step.
    const skipped = refused?.exceeded === "skip_reflection";
    if (!refused || !(options || skipped) || run.ledger.ended) throw error;
    return options?.fallback;
  }
}
