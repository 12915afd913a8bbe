import { AsyncLocalStorage } from "node:async_hooks";
import type { RunInit } from "../../run/run.ts";
import type { SharedBudget } from "../../run/runtime.ts";
import type { Services } from "../../run/services.ts";
import { DrawnAccount, type DrawnOptions } from "./drawn-account.ts";
import { Limits } from "./limits.ts";
import { Redis } from "./redis.ts";
import { ResumedBudgets } from "./resumed.ts";

/** The ceilings that runs share: limits, and budgets with an `id`. */
export class Pools {
  readonly limits = new Limits((options) => this.drawn(options));
  readonly #resumed = new ResumedBudgets((options) => this.drawn(options));
  readonly #services: Services;
  readonly #connections = new Map<string, Redis>();
  /** The accounts that have drawn what they may not need. */
  readonly #holding = new Set<DrawnAccount>();
  /** A promise or a timer keeps the run that it was made in alive, and a limit's account outlives its runs. */
  readonly #outsideRuns = AsyncLocalStorage.snapshot();

  constructor(services: Services) {
    this.#services = services;
  }

  sharedBudget({ policy, classPolicy, labels, key }: RunInit): SharedBudget | undefined {
    const enforced = classPolicy.mode === "enforce";
    const resumed =
      key === undefined || !enforced
        ? undefined
        : this.#resumed.open(policy, `${labels.taskClass} ${key}`, classPolicy.ceilings);
    if (!resumed && policy.limits.length === 0) return undefined;
    return {
      accounts: () => [...(resumed?.accounts ?? []), ...this.limits.on(policy, labels, enforced)],
      release: resumed?.release,
    };
  }

  redisAt(url: string): Redis {
    if (this.#connections.size === 0) process.on("beforeExit", () => this.giveBack());
    const redis = this.#connections.get(url) ?? new Redis(url, this.#services.warnings);
    this.#connections.set(url, redis);
    return redis;
  }

  /** This process's part of a pool on Redis. */
  drawn(options: DrawnOptions): DrawnAccount {
    const { clock } = this.#services;
    const redis = this.redisAt(options.settings.url);
    return new DrawnAccount(options, {
      redis,
      clock,
      holding: this.#holding,
      outsideRuns: this.#outsideRuns,
    });
  }

  /** Gives back what this process has drawn and not used. */
  giveBack(): Promise<unknown> {
    return Promise.all([...this.#holding].map((account) => account.giveBack()));
  }
}
