import type { Account } from "./account.ts";
import { planTool, type ToolUse } from "./admit-tool.ts";
import { binding } from "./decide.ts";
import { pressureOn } from "./ladder.ts";
import { type Ledger, PLENTY, type Place, type StepBudget } from "./ledger.ts";
import type { ModelCall } from "./model-call.ts";
import { comfortableOutput } from "./output-cap.ts";
import { planModel } from "./plan-model.ts";

/** How much the ledger would do to a step. 0 is nothing. */
export type Harm = (budget: StepBudget, now: number) => number;

const REFUSED = 100;

export const harmToCall =
  (call: ModelCall): Harm =>
  (budget, now) => {
    const plan = planModel(budget, call, { now, mayWait: true, contenders: 1 }, true);
    if (plan.type !== "admit") return plan.type === "refuse" ? REFUSED : 0;
    // A loop's turn has room enough until the ladder asks for the answer. Any other call may be the answer.
    const mayBeAnswer = call.tools.length === 0 || budget.ledger.policy.ladder.finalAnswer === Infinity;
    const mayBeCut = mayBeAnswer && plan.outputTokens < comfortableOutput(call);
    const emptiesCache = call.cachedTokens > 0 && plan.thinkingCap !== call.history?.changes?.thinkingCap;
    return plan.rungs.length + Number(mayBeCut) + Number(emptiesCache);
  };

export const harmToTool =
  (use: ToolUse): Harm =>
  (budget, now) =>
    planTool(budget, use, { now, mayWait: true }, pressureOn(budget.ledger, now)).type === "refuse"
      ? REFUSED
      : 0;

/**
 * Whether a step would fare better if these ledgers had more money. It changes nothing.
 *
 * @param alsoRaised Accounts that a grant to them would raise too.
 */
export function moreMoneyHelps(
  { ledger, place, harm }: { ledger: Ledger; place: Place; harm: Harm },
  raised: readonly Ledger[],
  alsoRaised: readonly Account[],
  now: number,
): boolean {
  if (place.optional || ledger.ended) return false;
  const accounts = binding(ledger.accountsFor(place));
  const asItIs = harm({ ledger, place, accounts }, now);
  if (asItIs === 0) return false;
  for (const each of raised) each.raise(PLENTY);
  try {
    return (
      harm({ ledger, place, accounts: accounts.filter((each) => !alsoRaised.includes(each)) }, now) < asItIs
    );
  } finally {
    for (const each of raised) each.raise(-PLENTY);
  }
}
