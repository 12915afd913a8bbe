import { Account, formatUsd, type Limit, limitOn, type Policy, USD } from "../../core/index.ts";
import { chargedByExec } from "../exec/child.ts";
import type { Labels } from "../runs/run.ts";
import { DrawnAccount } from "./drawn-account.ts";

/** The current window of each kind of limit, with an account for each tenant, user or class seen in it. */
const windows = new Map<string, { index: number; accounts: Map<string, Account> }>();

/** Accounts with no limit, which only count what a run is charged along with its limits. */
export const tallies = new WeakMap<Labels, Account[]>();

/** The accounts of the policy's limits that apply to a run now. Windows are fixed, and start at the epoch. */
export function limitsOn(policy: Policy, labels: Labels, enforced: boolean): Account[] {
  return policy.limits
    .filter(({ per }) => labels[per] !== "" && !chargedByExec(per, labels[per]))
    .map((limit) => accountOf(policy, limit, labels[limit.per], enforced))
    .concat(tallies.get(labels) ?? []);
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
