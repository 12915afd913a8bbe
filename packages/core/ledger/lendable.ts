import type { Nanos } from "../money.ts";
import type { Account } from "./account.ts";
import { type Amount, amountOf, TOOL_CALLS, USD } from "./amount.ts";
import { keptForOthers, LEFT_BY_CHILDREN } from "./kept-for-others.ts";
import type { StepBudget } from "./ledger.ts";
import type { Wait } from "./refusal.ts";

/**
 * What a run can hand to workers now, by lease or by award, and still give its own final answer;
 * `Infinity` where none of the accounts sets a ceiling.
 */
export function lendable(budget: StepBudget): Amount {
  const { ledger, accounts } = budget;
  return amountOf((dimension) => {
    let least = Infinity;
    for (const account of accounts) {
      if (!account.enforced || account.limit[dimension] === Infinity) continue;
      const keeps = ledger.policy.keepBack && account.role !== "share" && dimension < TOOL_CALLS;
      // Only the outermost run keeps a fixed share back, or every level of a swarm would keep one.
      const share =
        account === ledger.open && !ledger.parent ? account.limit[dimension] * LEFT_BY_CHILDREN : 0;
      const kept = keeps ? Math.max(ledger.kept?.[dimension] ?? 0, share) : 0;
      least = Math.min(least, account.room(dimension) - kept - keptForOthers(budget, account, dimension));
    }
    return Math.max(0, Math.floor(least));
  });
}

/** A lease or an award cannot grow later, so it waits while calls in flight hold most of what it wants. */
export function waitToLend(budget: StepBudget, wanted: Nanos): Wait | undefined {
  const isCrowded = (account: Account) =>
    lendable({ ...budget, accounts: [account] })[USD] < Math.min(wanted, account.inFlight[USD]);
  const account = budget.accounts.find(isCrowded);
  return account && { type: "wait", account };
}
