import { Account, limitOn, type Policy, USD } from "../../../core/index.ts";
import { type Counter, Counters, keepMsOf, titleOf } from "../../../pool/index.ts";
import type { RemoteParent, RunLabels } from "../../run/identity.ts";
import { LimitAlerts } from "./limit-alerts.ts";
import type { Notices } from "./notices.ts";
import type { PoolAccounts } from "./pool-accounts.ts";

/** What decides which limits a run is under. */
interface Charged {
  policy: Policy;
  labels: RunLabels;
  enforced: boolean;
  /** The supervisor in another process, if the run or an ancestor has one. */
  supervisor: RemoteParent | undefined;
}

/** The accounts of the policy's limits. */
export class Limits {
  /** Another process charges this one's steps to the limits of these labels. */
  chargedElsewhere: RunLabels | undefined;
  /** The keys of the counters that a supervisor charges its worker's spend to. */
  readonly chargedAbove = new WeakMap<RemoteParent, string[]>();
  /** Accounts with no limit, which only count what a run is charged along with its limits. */
  readonly tallies = new WeakMap<RunLabels, Account[]>();
  readonly #accountsOf: (policy: Policy) => PoolAccounts;
  readonly #notices: Notices;
  readonly #counters = new WeakMap<Policy, Counters>();
  readonly #alerts = new WeakMap<Account, LimitAlerts>();
  /** Shadow mode must neither wait for the pool nor use up what enforcing processes share. */
  readonly #shadows = new Map<string, { account: Account; end: number }>();

  constructor(accountsOf: (policy: Policy) => PoolAccounts, notices: Notices) {
    this.#accountsOf = accountsOf;
    this.#notices = notices;
  }

  /** Those that apply to a run now. */
  on({ policy, labels, enforced, supervisor }: Charged): Account[] {
    const counters = this.#counters.get(policy) ?? new Counters(policy);
    this.#counters.set(policy, counters);
    const above = supervisor && this.chargedAbove.get(supervisor);
    return counters
      .of(labels, Date.now())
      .filter((counter) => !above?.includes(counter.key) && !this.#isChargedElsewhere(counter))
      .map((counter) => (enforced ? this.#drawn(policy, counter) : this.#shadow(counter)))
      .concat(this.tallies.get(labels) ?? []);
  }

  #isChargedElsewhere({ limit, name }: Counter): boolean {
    const labels = this.chargedElsewhere;
    return labels?.[limit.per] === name && (limit.taskClass ?? labels.taskClass) === labels.taskClass;
  }

  #drawn(policy: Policy, counter: Counter): Account {
    const accounts = this.#accountsOf(policy);
    let made: LimitAlerts | undefined;
    const allowsWhenDown = policy.pool.whenDown === "allow" || counter.usd === Infinity;
    const account = accounts.shared(counter.key, counter.usd, allowsWhenDown, () => {
      const alerts = new LimitAlerts(accounts.pool, this.#notices, policy, counter);
      made = alerts;
      return {
        keepMs: keepMsOf(counter),
        role: "limit",
        dimension: USD,
        name: `limits.${counter.limit.per}`,
        title: (latest) => titleOf(alerts.counter, latest?.added ?? 0),
        resetsAt: new Date(counter.end).toISOString(),
        onUse: (latest, refused) => alerts.hear(latest, refused),
      };
    });
    if (made) this.#alerts.set(account, made);
    else this.#alerts.get(account)?.update(policy, counter);
    return account;
  }

  #shadow({ key, limit, usd, end }: Counter): Account {
    let account = this.#shadows.get(key)?.account;
    if (!account) {
      this.#forgetShadows();
      account = new Account({
        role: "limit",
        name: `limits.${limit.per}`,
        limit: limitOn(USD, 0),
        enforced: false,
      });
      this.#shadows.set(key, { account, end });
    }
    account.limit[USD] = Math.min(usd, Number.MAX_SAFE_INTEGER);
    return account;
  }

  /** Checks the two oldest each time that one is added, so that those of past windows go without a full search. */
  #forgetShadows(): void {
    let looks = 2;
    for (const [key, shadow] of this.#shadows) {
      if (looks-- === 0) return;
      this.#shadows.delete(key);
      if (shadow.end > Date.now()) this.#shadows.set(key, shadow);
    }
  }
}
