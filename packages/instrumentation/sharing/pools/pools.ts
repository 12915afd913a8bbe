import type { Policy } from "../../../core/index.ts";
import {
  countersFor,
  type LimitUse,
  type Location,
  locatePool,
  openPool,
  type Subjects,
  useOf,
} from "../../../pool/index.ts";
import type { RunInit } from "../../run/run.ts";
import type { Runtime, SharedBudget } from "../../run/runtime.ts";
import { type IdBudgets, LocalBudgets, PooledBudgets } from "./id-budgets.ts";
import { Limits } from "./limits.ts";
import { Notices } from "./notices.ts";
import { PoolAccounts } from "./pool-accounts.ts";
import { Ticker } from "./ticker.ts";

const MEMORY: Location = { type: "memory" };

/** This process's way to the pool, and to the ceilings that runs share there: limits, and budgets with an `id`. */
export class Pools {
  readonly ticker: Ticker;
  readonly notices: Notices;
  readonly limits: Limits;
  readonly #runtime: Runtime;
  readonly #byLocation = new Map<string, PoolAccounts>();
  readonly #byPolicy = new WeakMap<Policy, PoolAccounts>();
  readonly #localBudgets = new LocalBudgets();
  #givesBackAtExit = false;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.ticker = new Ticker(runtime.clock);
    this.notices = new Notices(this.ticker, runtime.warnings);
    this.limits = new Limits((policy) => this.of(policy), this.notices);
  }

  /** Opens the pool of a policy that will need one, so that start-up says where it is and no step waits for that. */
  prepare(policy: Policy): void {
    if (policy.usesPool) this.of(policy);
  }

  /** A policy's pool. A file is opened only for limits and control: an `id` alone is not worth leaving one behind. */
  of(policy: Policy): PoolAccounts {
    let accounts = this.#byPolicy.get(policy);
    if (!accounts) {
      const location = locatePool(policy, this.#runtime.env);
      accounts = this.#at(location.type === "file" && !policy.usesPool ? MEMORY : location);
      this.#byPolicy.set(policy, accounts);
    }
    return accounts;
  }

  /** Where the budgets of runs with an `id` are kept under this policy. */
  idBudgets(policy: Policy): IdBudgets {
    const accounts = this.of(policy);
    const inMemory = accounts === this.#byLocation.get(JSON.stringify(MEMORY));
    return inMemory ? this.#localBudgets : new PooledBudgets(accounts);
  }

  /** The ceilings that a run shares with others: those of its `id`, and the policy's limits. */
  sharedBudget(init: RunInit): SharedBudget | undefined {
    const { policy, classPolicy, labels, budgetId, parent, remoteParent } = init;
    const enforced = classPolicy.mode === "enforce";
    const ofId = budgetId !== undefined && enforced ? this.idBudgets(policy).open(init) : undefined;
    if (policy.limits.length === 0) return ofId;
    const charged = { policy, labels, enforced, supervisor: remoteParent ?? parent?.root.remoteParent };
    return {
      accounts: () => [...(ofId?.accounts() ?? []), ...this.limits.on(charged)],
      release: ofId?.release,
    };
  }

  /** The use of each limit that these are under, with all that this process has spent. */
  async remainingFor(subjects: Subjects): Promise<LimitUse[]> {
    const { policy } = this.#runtime;
    const counters = policy.usesPool ? countersFor(policy, subjects) : [];
    if (counters.length === 0) return [];
    const accounts = this.of(policy);
    await accounts.report(counters.map(({ key }) => key));
    return useOf(accounts.pool, counters);
  }

  /** Gives back what this process has drawn and not used. */
  async giveBack(): Promise<void> {
    await Promise.all([...this.#byLocation.values()].map((accounts) => accounts.giveBack()));
    await this.notices.delivered();
  }

  #at(location: Location): PoolAccounts {
    const name = JSON.stringify(location);
    const accounts = this.#byLocation.get(name) ?? this.ticker.outsideRuns(() => this.#open(location));
    this.#byLocation.set(name, accounts);
    return accounts;
  }

  #open(location: Location): PoolAccounts {
    const { warnings, telemetry } = this.#runtime;
    let accounts: PoolAccounts;
    try {
      const pool = openPool(location, {
        failed(error, first) {
          telemetry.recordPoolFailure();
          if (first) warnings.say(`pool.unavailable: ${error.message}`);
        },
        recovered: () => warnings.say(`the pool (${pool.where}) is available again.`),
        reconnected: () => accounts.stateAgain(),
      });
      accounts = new PoolAccounts(pool, this.ticker);
    } catch (error) {
      const remedy =
        (error as NodeJS.ErrnoException).code === "MODULE_NOT_FOUND"
          ? "Install libsql beside the bundle, or set RUNLEDGER_REDIS_URL."
          : "Set RUNLEDGER_DATA to a folder that can be written, or RUNLEDGER_REDIS_URL.";
      warnings.say(`limits are per process, since ${(error as Error).message}. ${remedy}`);
      return this.#at(MEMORY);
    }
    // `exec` has said it for all the processes that it starts.
    if (location.type === "file" && !this.#runtime.env.RUNLEDGER_EXEC)
      warnings.say(`the pool is ${location.path}`);
    if (location.type !== "memory") this.#giveBackAtExit();
    return accounts;
  }

  #giveBackAtExit(): void {
    if (this.#givesBackAtExit) return;
    this.#givesBackAtExit = true;
    const now = () => {
      for (const accounts of this.#byLocation.values()) accounts.giveBackNow();
    };
    // Before the exit, so that an alert which the last write sets off can still be posted. Only once, or a pool that
    // is down would be tried for ever.
    process.once("beforeExit", () => this.giveBack());
    this.#runtime.telemetry.onExit((ending) => ending === "exit" && now());
  }
}
