import { Account, formatUsd, type Limit, limitOn, type Policy, USD } from "../../../core/index.ts";
import type { RunLabels } from "../../run/identity.ts";
import { DrawnAccount, type DrawnOptions } from "./drawn-account.ts";

/** The accounts of the policy's limits. Windows are fixed, and start at the epoch. */
export class Limits {
  /** Another process charges this one's steps to the limits of these labels. */
  chargedElsewhere: RunLabels | undefined;
  /** Accounts with no limit, which only count what a run is charged along with its limits. */
  readonly tallies = new WeakMap<RunLabels, Account[]>();
  readonly #drawn: (options: DrawnOptions) => DrawnAccount;
  /** The current window of each kind of limit, with an account for each tenant, user or class seen in it. */
  readonly #windows = new Map<string, { index: number; accounts: Map<string, Account> }>();

  constructor(drawn: (options: DrawnOptions) => DrawnAccount) {
    this.#drawn = drawn;
  }

  /** Those that apply to a run now. */
  on(policy: Policy, labels: RunLabels, enforced: boolean): Account[] {
    return policy.limits
      .filter(({ per }) => labels[per] !== "" && labels[per] !== this.chargedElsewhere?.[per])
      .map((limit) => this.#accountOf(policy, limit, labels[limit.per], enforced))
      .concat(this.tallies.get(labels) ?? []);
  }

  #accountOf({ pool }: Policy, { per, usd, windowMs }: Limit, subject: string, enforced: boolean): Account {
    const kind = `${per} ${windowMs} ${usd} ${enforced} ${pool.url}`;
    const index = Math.floor(Date.now() / windowMs);
    let window = this.#windows.get(kind);
    if (!window || window.index < index) {
      for (const old of window?.accounts.values() ?? []) if (old instanceof DrawnAccount) old.retire();
      window = { index, accounts: new Map() };
      this.#windows.set(kind, window);
    }
    let account = window.accounts.get(subject);
    if (account) return account;

    const name = `limits.${per}`;
    const { url } = pool;
    // Shadow mode must neither wait for Redis nor use up what enforcing processes share.
    if (url === undefined || !enforced)
      account = new Account({ role: "limit", name, limit: limitOn(USD, usd), enforced });
    else {
      account = this.#drawn({
        role: "limit",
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
}
