import { currentRung, type Rung } from "../../core/index.ts";
import { type Remaining, remainingOn, type Spent, type TrajectoryStep, trajectoryOf } from "../run/result.ts";
import type { Run } from "../run/run.ts";
import { type Bid, placeBid } from "../sharing/leases/bids.ts";
import { type Lease, type LeaseOptions, leaseFrom } from "../sharing/leases/carrier.ts";
import { relabel } from "../sharing/pools/relabel.ts";
import { extraPasses, type PassOptions } from "./extra-passes.ts";
import type { Parts } from "./parts.ts";
import { type Candidate, chooseFrom, type PlannedAction, priceOf, type Quote } from "./quotes.ts";

/**
 * What `run.set` takes.
 *
 * @example
 * run.set({ tenant: account.id });
 */
export interface RunUpdate {
  /** Whom the run is charged to. What it has spent so far counts against that tenant's limits too. */
  tenant?: string | undefined;
  /** The user within that tenant, under whose limits the run comes in the same way. */
  user?: string | undefined;
  /** Whether the run did its job, or a score from 0 to 1. */
  success?: boolean | number | undefined;
}

/**
 * A run, as the code inside it sees it. `withRun` passes it to its function, and `currentRun` finds it.
 *
 * @example
 * await withRun({ ceilings: { usd: 1 } }, async (run) => {
 *   while (run.remaining.usd > 0.2) run.setPartial(await research());
 * });
 */
export class RunHandle {
  readonly #parts: Parts;
  readonly #run: Run;
  #done: Promise<void> | undefined;

  constructor(parts: Parts, run: Run) {
    this.#parts = parts;
    this.#run = run;
  }

  /** The id of the run's span, as `runledger runs`, `stop` and `grant` know it. */
  get id(): string {
    return this.#run.id;
  }

  /** The id of the trace that its spans are in. */
  get traceId(): string {
    return this.#run.traceId;
  }

  /** The task class whose policy it is under. */
  get taskClass(): string {
    return this.#run.labels.taskClass;
  }

  /** What it and its child runs have been charged so far. Calls in flight count once they end. */
  get spent(): Spent {
    return this.#run.spent;
  }

  /**
   * What is neither spent nor held for calls in flight; `Infinity` where there is no ceiling. A limit on Redis
   * counts as it was last seen.
   */
  get remaining(): Remaining {
    return remainingOn(this.#run.ledger, this.#run.now());
  }

  /** The highest rung of the ladder that the run has reached, if any. */
  get rung(): Rung | undefined {
    return this.#run.ledger.enforced ? currentRung(this.#run.ledger, this.#run.now()) : undefined;
  }

  /** The steps so far, each with its kind and the running cost. */
  get trajectory(): TrajectoryStep[] {
    return trajectoryOf(this.#run.trajectory.steps);
  }

  /** Aborts when the budget runs out. Pass it to work that Runledger does not see. */
  get signal(): AbortSignal {
    return this.#run.stopped.signal;
  }

  /** Resolves when the run has ended: for a run that returns a stream, when the stream has. */
  get done(): Promise<void> {
    this.#done ??= new Promise((resolve) => this.#run.onEnd(resolve));
    return this.#done;
  }

  /**
   * Quotes money and time for a call, or for several in a row, without sending anything.
   *
   * @example
   * if (run.price({ tool: "deep_crawl" }).affordable) await deepCrawl(url);
   */
  price(action: PlannedAction | readonly PlannedAction[]): Quote {
    return priceOf(this.#parts.runtime, this.#run, action);
  }

  /**
   * The affordable candidate with the best expected gain per cost; undefined if none is affordable. One
   * of kind `verification` is taken before the others would leave no room for it.
   *
   * @example
   * const next = run.choose([
   *   { tool: "web_search", gain: 0.3 },
   *   { model: "gpt-4.1", prompt: draft, kind: "verification", gain: 0.2 },
   * ]);
   */
  choose<const T extends Candidate>(candidates: readonly T[]): T | undefined {
    return chooseFrom(this.#parts.runtime, this.#run, candidates);
  }

  /**
   * Spends what is left on improving a value, pass by pass. It stops while there is still room for a final
   * answer, and gives the result of the last pass that finished. Running out here does not degrade the run.
   *
   * @example
   * const report = await run.extraPasses(draft, (text) => polish(text), { maxPasses: 5 });
   */
  extraPasses<T>(
    value: T,
    pass: (value: T, index: number) => T | PromiseLike<T>,
    options: PassOptions<T> = {},
  ): Promise<T> {
    return extraPasses(this.#parts.runtime, this.#run, value, pass, options);
  }

  /**
   * Asks the supervisor for more money, and gives the dollars awarded, which may be 0.
   *
   * @throws TypeError unless the run was started by `withRun({ bid })`.
   * @example
   * if (run.remaining.usd < 0.05 && (await run.bid({ usd: 0.2, gain: 0.6 })) === 0) return draft;
   */
  bid(bid: Bid): Promise<number> {
    return placeBid(this.#run, bid);
  }

  /**
   * Sets part of the budget aside for a worker that is reached through a queue or is a child process.
   *
   * @example
   * const lease = await run.lease();
   * const reply = await queue.request({ job, lease: lease.carrier });
   * lease.settle(reply.receipt);
   */
  lease(options: LeaseOptions = {}): Promise<Lease> {
    checkOptions("lease", options, ["usd", "to"]);
    return leaseFrom(this.#parts.leases, this.#run, options);
  }

  /**
   * Keeps the best answer so far. If the budget runs out, it is the result's `partial`.
   *
   * @example
   * run.setPartial(draft);
   */
  setPartial(value: unknown): void {
    this.#run.partial.set(value);
  }

  /**
   * Records what is known only once the run is under way: whose it is, or whether it succeeded.
   *
   * @example
   * run.set({ tenant: account.id, success: checksPassed });
   */
  set(update: RunUpdate): void {
    checkOptions("set", update, ["tenant", "user", "success"]);
    const { tenant, user, success } = update;
    const run = this.#run;
    if (success !== undefined && success !== null) {
      const score = Number(success);
      if (!(score >= 0 && score <= 1))
        throw new RangeError(`success must be true, false or from 0 to 1, not ${success}.`);
      run.success = score;
    }
    if (tenant !== undefined || user !== undefined) relabel(this.#parts.pools.limits, run, { tenant, user });
  }
}

/** A misspelt option would leave a lease at its default size, or a run outside its tenant's limit. */
function checkOptions(method: string, given: unknown, names: string[]): void {
  const keys = typeof given === "object" && given !== null ? Object.keys(given) : [String(given)];
  // An object of the application's own, such as a session, may have other members beside these.
  if (keys.length > 0 && !keys.some((key) => names.includes(key)))
    throw new TypeError(`run.${method} takes { ${names.join(", ")} }, not "${keys[0]}".`);
}

/** A run has one handle, so that code can key its own state by it. */
class HandleSlot {
  handle: RunHandle | undefined;
}

export function handleOf(parts: Parts, run: Run): RunHandle {
  const slot = run.feature(HandleSlot);
  slot.handle ??= new RunHandle(parts, run);
  return slot.handle;
}
