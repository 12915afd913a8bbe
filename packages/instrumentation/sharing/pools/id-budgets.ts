// Runs of one task class that have the same `id` share their ceilings, so that a retried job resumes its budget.
import {
  Account,
  type Amount,
  CEILING_NAMES,
  DIMENSIONS,
  type Dimension,
  limitOf,
  limitOn,
  type Nanos,
  USD,
} from "../../../core/index.ts";
import { Recent } from "../../run/recent.ts";
import type { RunInit } from "../../run/run.ts";
import type { SharedBudget } from "../../run/runtime.ts";
import type { PoolAccounts } from "./pool-accounts.ts";

/** How long a pool remembers an id after its last step. */
const KEEP_MS = 7 * 24 * 3_600_000;

/** Without a pool, past this many ids the least recently used are forgotten, a few at a time. */
const MAX_IDS = 21_000;

/** A run that has an `id`. */
export type Job = Pick<RunInit, "policy" | "classPolicy" | "labels" | "budgetId">;

interface IdBudget extends SharedBudget {
  /** What has been granted to runs with this id, as far as this process has heard. */
  granted(): Nanos;
}

export interface IdBudgets {
  /** One account for each of the job's ceilings. Its amount is that of the run which asked last. */
  open(job: Job): IdBudget;
  /** Adds to the job's `usd` ceiling. A grant counts once, however many processes carry it out. */
  grant(job: Job, grantId: string, usd: Nanos): Promise<void>;
}

const nameOf = ({ labels, budgetId }: Job) => `${labels.taskClass} ${budgetId}`;
const keyOf = (job: Job, dimension: Dimension) => `run:${CEILING_NAMES[dimension]}:${nameOf(job)}`;
const limitedIn = (limit: Amount) => DIMENSIONS.filter((dimension) => limit[dimension] !== Infinity);

/** Budgets in a pool, which all processes draw on. */
export class PooledBudgets implements IdBudgets {
  readonly #accounts: PoolAccounts;

  constructor(accounts: PoolAccounts) {
    this.#accounts = accounts;
  }

  open(job: Job): IdBudget {
    const limit = limitOf(job.classPolicy.ceilings);
    const accounts = () => limitedIn(limit).map((dimension) => this.#account(job, dimension, limit));
    return {
      accounts,
      granted: () => (limit[USD] === Infinity ? 0 : this.#account(job, USD, limit).added),
      release: () => Promise.all(accounts().map((account) => account.giveBack())),
    };
  }

  async grant(job: Job, grantId: string, usd: Nanos): Promise<void> {
    const limit = limitOf(job.classPolicy.ceilings);
    if (limit[USD] === Infinity) return;
    const claim = { field: `grant:${grantId}`, value: String(usd), adds: usd };
    await this.#accounts.pool.send({ type: "claim", key: keyOf(job, USD), keepMs: KEEP_MS, ...claim });
    await this.#account(job, USD, limit).giveBack();
  }

  #account(job: Job, dimension: Dimension, limit: Amount) {
    const name = CEILING_NAMES[dimension];
    const allowsWhenDown = job.policy.pool.whenDown === "allow";
    return this.#accounts.shared(keyOf(job, dimension), limit[dimension], allowsWhenDown, () => ({
      keepMs: KEEP_MS,
      role: "pool",
      dimension,
      name,
      title: () => `the ${name} ceiling that runs with this id share`,
    }));
  }
}

interface LocalBudget {
  /** By dimension. */
  accounts: Account[];
  granted: Nanos;
}

/** Budgets that no other process sees. They are plain accounts, since there is nothing to draw or report. */
export class LocalBudgets implements IdBudgets {
  readonly #byName = new Recent<string, LocalBudget>(MAX_IDS);

  open(job: Job): IdBudget {
    const budget = this.#use(job);
    const limit = limitOf(job.classPolicy.ceilings);
    const dimensions = limitedIn(limit);
    const accountFor = (dimension: Dimension) => {
      budget.accounts[dimension] ??= new Account({ role: "pool", limit: limitOn(dimension, 0) });
      const account = budget.accounts[dimension];
      account.limit[dimension] = limit[dimension] + (dimension === USD ? budget.granted : 0);
      return account;
    };
    return {
      accounts: () => dimensions.map(accountFor),
      granted: () => budget.granted,
      release: async () => this.#byName.set(nameOf(job), budget),
    };
  }

  async grant(job: Job, _grantId: string, usd: Nanos): Promise<void> {
    this.#use(job).granted += usd;
  }

  #use(job: Job): LocalBudget {
    const name = nameOf(job);
    const budget = this.#byName.get(name) ?? { accounts: [], granted: 0 };
    this.#byName.set(name, budget);
    return budget;
  }
}
