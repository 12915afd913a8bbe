import type { Account } from "./account.ts";
import { type Dimension, TOOL_CALLS, USD } from "./amount.ts";
import type { StepBudget } from "./ledger.ts";

/** What child runs, and parallel branches, leave at least for the step that joins their results. */
export const LEFT_BY_CHILDREN = 0.05;
const LEFT_BY_BRANCHES = 0.15;

/** The part of an account that a step cannot use at all: others' awards, and room for a supervisor or a join. */
export function keptForOthers(budget: StepBudget, account: Account, dimension: Dimension): number {
  let kept = keptForJoin(budget, account, dimension);
  if (!account.awards || dimension !== USD) return kept;
  for (const award of account.awards)
    if (!budget.accounts.includes(award)) kept += Math.max(0, award.room(USD));
  return kept;
}

function keptForJoin({ ledger, place }: StepBudget, account: Account, dimension: Dimension): number {
  if ((!ledger.parent && !place.branch) || dimension >= TOOL_CALLS) return 0;
  const owner = ledger.ownerOf(account);
  if (!owner?.policy.keepBack || (owner === ledger && !place.branch)) return 0;
  // Verification needs no answer after it, so the reserved tail stays whole.
  if (account !== owner.open) return 0;
  const share = place.branch ? LEFT_BY_BRANCHES : LEFT_BY_CHILDREN;
  return Math.max(owner.kept?.[dimension] ?? 0, Math.floor(account.limit[dimension] * share));
}
