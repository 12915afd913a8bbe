import { allTokens, toUsd } from "../../core/index.ts";
import type { BudgetExceededError } from "../run/budget-error.ts";
import type { RunNaming } from "../run/describe-run.ts";
import { type RunResult, trajectoryOf } from "../run/result.ts";
import type { Run } from "../run/run.ts";
import { supervise } from "../run/supervise.ts";
import { type Bid, bindAward, checkBid, newAward, placeBid } from "../sharing/leases/bids.ts";
import { type Carrier, leaseInCarrier } from "../sharing/leases/carrier.ts";
import type { ReceivedLease } from "../sharing/leases/received-lease.ts";
import { askAtCeiling, type OnCeiling } from "./on-ceiling.ts";
import type { Parts } from "./parts.ts";
import { handleOf, type RunHandle } from "./run-handle.ts";

/**
 * The options of `withRun`. A name that is not one of them is an error.
 *
 * @example
 * await withRun({ taskClass: "research", tenant: "acme", id: job.id, ceilings: { usd: 1 } }, work);
 */
export interface RunOptions extends RunNaming {
  /** Asks the run around this one for money. This run may then spend only what it is awarded. */
  bid?: Bid | undefined;
  /** Makes the run a worker of a supervisor in another process, whose `run.lease()` gave this carrier. */
  lease?: Carrier | undefined;
  /** Is asked for more money before the run is made to give its final answer. The run waits up to the policy's `askFor`. */
  onCeiling?: OnCeiling | undefined;
}

const TEXT_OPTIONS = ["taskClass", "taskId", "tenant", "user", "entryPoint", "id"];
const OPTIONS = [...TEXT_OPTIONS, "ceilings", "bid", "lease", "onCeiling"];

export async function withRun<T>(
  parts: Parts,
  options: RunOptions,
  fn: (run: RunHandle) => T | PromiseLike<T>,
): Promise<RunResult<T>> {
  checkOptions(options, fn);
  const { runtime, leases } = parts;
  const { scope } = runtime;
  const { entry } = scope;
  // A job that has finished is not the parent of the next one that it schedules. One whose budget ran out is, so
  // that it cannot earn a new budget that way.
  const parent =
    scope.run?.isOpen || scope.run?.ledger.ended ? scope.run : (entry?.parent() ?? runtime.processRun);
  const { taskClass, taskId, tenant, user, ceilings, id, bid, lease } = options;
  if (bid && !parent)
    throw new TypeError("A bid needs a supervisor: call withRun({ bid }) inside another run.");
  if (bid) checkBid(bid);
  const award = bid && parent && newAward(parent);
  const received = lease === undefined ? undefined : leaseInCarrier(leases, lease);
  const entryPoint = options.entryPoint ?? (parent ? undefined : entry?.entryPoint);
  const run = runtime.openRun({
    boundary: "withRun",
    taskClass,
    taskId,
    tenant,
    user,
    ceilings,
    id,
    parent,
    entryPoint,
    facts: entry?.facts,
    award,
    remoteParent: received,
  });
  if (options.onCeiling) askAtCeiling(parts, run, options.onCeiling);
  if (award) bindAward(run, parent, award);

  const inside = { hooked: false, tool: undefined, branch: false, optional: false };
  const work = () => fn(handleOf(parts, run));
  const ending = await supervise(runtime, run, inside, bid ? () => placeBid(run, bid).then(work) : work);
  if (run.settling) await run.settling;
  if ("error" in ending) throw ending.error;
  return resultOf(run, ending, received);
}

/** While the run is still open, calls in flight count at their holds. The result is updated when it ends. */
function resultOf<T>(
  run: Run,
  ending: { value: T } | { refused: BudgetExceededError },
  lease: ReceivedLease | undefined,
): RunResult<T> {
  const read = () => {
    const { outcome, enforced, policy } = run.ledger;
    const pending = [...run.inFlight.calls].map((call) => call.asIfLost());
    const { spent } = run;
    for (const { cost, tokens } of pending) {
      spent.usd += toUsd(cost);
      spent.tokens += allTokens(tokens);
    }
    const exceeded = run.exceeded?.ceiling ?? ("refused" in ending ? ending.refused.exceeded : undefined);
    return {
      status: exceeded ? "exhausted" : enforced ? outcome.status : "ok",
      ...("value" in ending && { value: ending.value }),
      ...(exceeded && { exceeded, partial: run.partial.value }),
      reasons: enforced ? outcome.reasons : [],
      shadow: enforced ? [] : outcome.reasons,
      verified: policy.reserve > 0 ? outcome.verified : undefined,
      spent,
      trajectory: trajectoryOf([...run.trajectory.steps, ...pending]),
      ...(lease && !run.isOpen && { receipt: lease.settle(run) }),
      runId: run.id,
      traceId: run.traceId,
    };
  };
  const result = read();
  if (run.isOpen) run.onEnd(() => Object.assign(result, read()));
  return result as RunResult<T>;
}

/** A misspelt `ceilings` would leave the run uncapped. */
function checkOptions(options: RunOptions, fn: unknown): void {
  if (typeof options !== "object" || options === null || typeof fn !== "function") {
    throw new TypeError(
      'withRun takes options and a function, as in withRun({ taskClass: "research" }, fn).',
    );
  }
  for (const [name, value] of Object.entries(options)) {
    if (!OPTIONS.includes(name)) {
      throw new TypeError(
        `withRun has no option "${name}". Its options are ${OPTIONS.join(", ")}; a limit goes in ceilings, as in { ceilings: { usd: 1 } }.`,
      );
    }
    if (name === "onCeiling" && value !== undefined && typeof value !== "function")
      throw new TypeError("withRun's onCeiling must be a function, such as () => ({ usd: 2 }).");
    if (TEXT_OPTIONS.includes(name) && value !== undefined && typeof value !== "string") {
      throw new TypeError(
        `withRun's ${name} must be a string, not ${value === null ? "null" : typeof value}.`,
      );
    }
  }
}
