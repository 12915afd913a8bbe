import { decide } from "./decide.ts";
import { fit } from "./fit.ts";
import { Hold } from "./hold.ts";
import { needsOf } from "./keep-back.ts";
import { type Ledger, type Place, SYNTHESIS, VERIFICATION } from "./ledger.ts";
import type { ModelCall } from "./model-call.ts";
import type { Gather, ModelMoment } from "./output-cap.ts";
import { type ModelPlan, planModel } from "./plan-model.ts";
import type { Refusal, Wait } from "./refusal.ts";

export interface ModelAdmission extends ModelPlan {
  /** The kind that it is charged to. */
  kind: string;
  hold: Hold;
}

/** Holds a model call's worst case, changing the call as far as the policy and what is left require. */
export function admitModel(
  ledger: Ledger,
  given: Place,
  call: ModelCall,
  moment: ModelMoment,
): ModelAdmission | Wait | Gather | Refusal {
  const mustAnswer = outgrewRound(ledger, given, call);
  const place = mustAnswer ? { ...given, kind: SYNTHESIS } : given;
  const accounts = ledger.accountsFor(place);
  const plan = decide({ ledger, place, accounts }, moment.now, (budget, ladder) => {
    // A plan that shadow mode only records must not delay the call, so it does not count the calls that start with it.
    const when = ladder && !ledger.enforced ? { ...moment, contenders: 1 } : moment;
    return planModel(budget, call, when, ladder, mustAnswer);
  });
  if (plan.type !== "admit") return plan;
  if (!place.branch && place.kind !== VERIFICATION) ledger.kept = plan.kept;
  ledger.answeredAfterDecay ||= mustAnswer;
  const { oneTool, dropTools, keepCache, thinkingCap, final } = plan;
  if (call.history)
    call.history.changes = { oneTool, dropTools: keepCache ? [] : dropTools, thinkingCap, final };
  const hold = new Hold(accounts, plan.amount, true, call.unseenInput);
  return Object.assign(plan, { kind: place.kind, hold });
}

/**
 * Whether a tool loop's next call is too large for its round of a decaying kind. It then becomes the
 * synthesis that decay keeps money for, once in a run, so that the loop ends in an answer.
 */
function outgrewRound(ledger: Ledger, place: Place, call: ModelCall): boolean {
  const { policy } = ledger;
  if (!policy.decay.has(place.kind) || call.tools.length === 0 || place.branch || place.optional)
    return false;
  if (!ledger.enforced || ledger.answeredAfterDecay || policy.ladder.finalAnswer === Infinity) return false;
  const budget = {
    ledger,
    place,
    accounts: ledger.accountsFor(place).filter((account) => account.isRound),
  };
  const { worst, enough } = needsOf(budget, call);
  return fit(budget, worst, { settled: true }).tokens < enough;
}
