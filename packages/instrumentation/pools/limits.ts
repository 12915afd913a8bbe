import {
  Account,
  formatUsd,
  GENERATION,
  Hold,
  type Limit,
  limitOn,
  NOTHING,
  type Policy,
  USD,
} from "../../core/index.ts";
import { chargedByExec } from "../exec/child.ts";
import type { Labels, Run } from "../runs/run.ts";
import { DrawnAccount } from "./drawn-account.ts";

/** The current window of each kind of limit, with an account for each tenant, user or class seen in it. */
const windows = new Map<string, { index: number; accounts: Map<string, Account> }>();

/** The accounts of the policy's limits that apply to a run now. Windows are fixed, and start at the epoch. */
export function limitsOn(policy: Policy, labels: Labels, enforced: boolean): Account[] {
  return policy.limits
    .filter(({ per }) => labels[per] !== "" && !chargedByExec(per, labels[per]))
    .map((limit) => accountOf(policy, limit, labels[limit.per], enforced));
}

/** Puts a run under the limits of a tenant or user that it has only now learnt, with what it has spent so far. */
export function relabel(run: Run, { tenant, user }: Record<"tenant" | "user", string | undefined>): void {
  const { policy, labels, ledger, parent } = run;
  const charged = [
    ...limitsOn(policy, labels, ledger.enforced),
    ...(parent?.ledger.accountsFor({ kind: GENERATION }) ?? []),
  ];
  labels.tenant = String(tenant ?? labels.tenant);
  labels.user = String(user ?? labels.user);
  const added = limitsOn(policy, labels, ledger.enforced).filter((account) => !charged.includes(account));
  new Hold(added, NOTHING, false).settle(ledger.account.spent);
  for (const account of added) if (account instanceof DrawnAccount) run.settlesWith(account.giveBack());
}

function accountOf(
  { pool }: Policy,
  { per, usd, windowMs }: Limit,
  subject: string,
  enforced: boolean,
): Account {
  const kind = `${per} ${windowMs} ${usd} ${enforced} ${pool.url}`;
  const index = Math.floor(Date.now() / windowMs);
  let window = windows.get(kind);
  if (!window || window.index < index) {
    for (const old of window?.accounts.values() ?? []) if (old instanceof DrawnAccount) old.retire();
    window = { index, accounts: new Map() };
    windows.set(kind, window);
  }
  let account = window.accounts.get(subject);
  if (account) return account;

  const name = `limits.${per}`;
  const { url } = pool;
  // Shadow mode must neither wait for Redis nor use up what enforcing processes share.
  if (url === undefined || !enforced)
    account = new Account({ role: "pool", name, limit: limitOn(USD, usd), enforced });
  else {
    account = new DrawnAccount({
      pool: { key: `limit:${per}:${windowMs}:${index}:${subject}`, limit: usd, keepMs: windowMs * 2 },
      dimension: USD,
      name,
      title: `the limit of ${formatUsd(usd)} for ${per} ${JSON.stringify(subject)}`,
      settings: { ...pool, url },
    });
  }
  window.accounts.set(subject, account);
  return account;
}
