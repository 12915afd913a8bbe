import {
  Account,
  type Amount,
  amountOf,
  GENERATION,
  Hold,
  limitOn,
  NOTHING,
  USD,
} from "../../../core/index.ts";
import type { Run } from "../../run/run.ts";
import { DrawnAccount } from "./drawn-account.ts";
import type { Limits } from "./limits.ts";

/** Puts a run under the limits of a tenant or user that it has only now learnt, with all that it spends. */
export function relabel(
  limits: Limits,
  run: Run,
  { tenant, user }: Record<"tenant" | "user", string | undefined>,
): void {
  const { policy, labels, ledger, parent } = run;
  const whose = { policy, labels, enforced: ledger.enforced, supervisor: run.root.remoteParent };
  const charged = [...limits.on(whose), ...(parent?.ledger.accountsFor({ kind: GENERATION }) ?? [])];
  labels.tenant = String(tenant ?? labels.tenant);
  labels.user = String(user ?? labels.user);
  const added = limits.on(whose).filter((account) => !charged.includes(account));
  if (added.length === 0) return;
  const { spent, openHolds } = ledger.account;
  book(run, added, spent);
  if (openHolds === 0) return;

  // Steps under way will settle without the new accounts. So later steps are counted in a tally, and at the end
  // whatever the run has spent beyond that tally is booked too.
  const tally = new Account({ role: "pool", limit: limitOn(USD, Infinity) });
  tally.spent[USD] = spent[USD];
  limits.tallies.set(labels, [...(limits.tallies.get(labels) ?? []), tally]);
  run.onEnd(() =>
    book(
      run,
      added,
      amountOf((each) => (each === USD ? spent[USD] - tally.spent[USD] : 0)),
    ),
  );
}

function book(run: Run, accounts: Account[], spent: Amount): void {
  new Hold(accounts, NOTHING, false).settle(spent);
  for (const account of accounts) if (account instanceof DrawnAccount) run.settlesWith(account.report());
}
