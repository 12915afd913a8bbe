import {
  ATTR,
  EVENT_PREFIX,
  formatUsd,
  type Nanos,
  refusal,
  toNanos,
  toUsd,
  USD,
  type Wait,
} from "../../../core/index.ts";
import { type Order, type Pool, place, type Target, targetInWords } from "../../../pool/index.ts";
import { ExtraFunding } from "../../run/funding.ts";
import { ownPauseEnd, Pause } from "../../run/pause.ts";
import type { Run } from "../../run/run.ts";
import type { Runtime } from "../../run/runtime.ts";
import type { Leases } from "../leases/leases.ts";
import type { Job } from "../pools/id-budgets.ts";
import type { Pools } from "../pools/pools.ts";
import { describeOpenRun } from "./describe.ts";
import { WatchedRuns } from "./watched-runs.ts";

/** The ids of the orders that a run has had. */
class Obeyed {
  readonly ids = new Set<string>();
}

function concerns({ action, target }: Order, run: Run): boolean {
  const { id, labels, remoteParent } = run;
  const lease = action === "stop" ? remoteParent?.lease : undefined;
  const isOf = (part: Exclude<keyof Target, "runId">) => (target[part] ?? labels[part]) === labels[part];
  const named = target.runId === undefined || [id, lease?.runId, lease?.rootRunId].includes(target.runId);
  return named && isOf("taskClass") && isOf("tenant") && isOf("user");
}

/** Lists this process's runs in the pool, and carries out what operators order there. */
export class Control {
  readonly #runtime: Runtime;
  readonly #pools: Pools;
  readonly #leases: Leases;
  readonly #watched = new Map<Pool, WatchedRuns>();

  constructor(runtime: Runtime, pools: Pools, leases: Leases) {
    this.#runtime = runtime;
    this.#pools = pools;
    this.#leases = leases;
  }

  /** Is told of each run as it opens. */
  opened(run: Run): void {
    const { policy, ledger, parent } = run;
    if (parent) shareCeiling(run, parent);
    if (!policy.usesPool || !ledger.enforced) return;
    const watched = this.#watching(this.#pools.of(policy).pool);
    watched.add(run);
    run.onEnd(() => this.#unlist(watched, run));
    if (ledger.asks) this.asksWith(run, () => this.#announce(watched, run));
    this.#obey(watched, run, false);
    if (parent?.ledger.enforced && parent.policy.usesPool) return;
    // Again and again, since a run may learn its tenant late, or go on working after it has ended.
    beforeEachStep(run, () => {
      this.#obey(watched, run, false);
      return watched.refresh()?.cover();
    });
  }

  /** Makes a run wait at its ceiling, and has `listener` called when it does. */
  asksWith(run: Run, listener: () => void): void {
    const pause = run.feature(Pause);
    run.ledger.asks = run.ledger.enforced;
    if (run.budgetId !== undefined) {
      const shared = this.#pools.idBudgets(run.policy).open(jobOf(run));
      pause.alsoRaised = () => shared.accounts().filter(({ limited }) => limited.includes(USD));
      beforeEachStep(run, () => raiseByGrants(run, shared.granted()));
    }
    pause.listeners.push(listener);
  }

  /** Raises a run's ceiling, and the one that it shares with other runs of its `id`. */
  async grant(
    run: Run,
    { id, usd, origin, at }: Pick<Order, "id" | "origin" | "at"> & { usd: Nanos },
  ): Promise<void> {
    const granted = new Set([run]);
    if (run.budgetId !== undefined) {
      // A pool that is down has been reported already.
      await this.#pools
        .idBudgets(run.policy)
        .grant(jobOf(run), id, usd)
        .catch(() => {});
      for (const { runs } of this.#watched.values())
        for (const other of runs) if (isSameJob(other, run)) granted.add(other);
    }
    for (const each of granted) each.feature(Pause).grant(usd, origin, Date.parse(at));
    // A run that still showed as paused would be granted again.
    for (const watched of this.#watched.values()) void watched.write();
  }

  #watching(pool: Pool): WatchedRuns {
    const known = this.#watched.get(pool);
    if (known) return known;
    const watched: WatchedRuns = new WatchedRuns(pool, this.#pools.ticker, () => {
      if (watched.orders.length > 0) for (const run of watched.runs) this.#obey(watched, run, true);
    });
    this.#watched.set(pool, watched);
    this.#runtime.telemetry.onExit((ending) => ending === "exit" && watched.unlistNow());
    return watched;
  }

  /** A job with an `id` whose caller gave up waiting can still be granted more, for its next attempt. */
  #unlist(watched: WatchedRuns, run: Run): void {
    const until = run.budgetId === undefined ? undefined : ownPauseEnd(run);
    if (until === undefined) watched.runs.delete(run);
    else run.services.clock.at(until, () => watched.runs.delete(run), { keepAlive: false });
  }

  /** @param justRead Whether the orders are fresh from the pool. */
  #obey(watched: WatchedRuns, run: Run, justRead: boolean): void {
    // A stop that has been lifted since the last read must not end a new run.
    if (watched.orders.length === 0 || (!justRead && watched.refresh())) return;
    for (const order of watched.orders) {
      if (!concerns(order, run)) continue;
      const { ids } = run.feature(Obeyed);
      if (ids.has(order.id)) continue;
      ids.add(order.id);
      if (order.action === "stop") this.#stop(watched.pool, run, order);
      else if (order.action === "grant") void this.grant(run, { usd: 0, ...order });
      else if (Date.parse(order.at) > run.ledger.startedAt) noteOn(run, order);
    }
  }

  #stop(pool: Pool, run: Run, order: Order): void {
    if (run.ledger.ended) return;
    const { target, at, origin } = order;
    noteOn(run, order);
    run.stop(refusal("ends", "stopped", `an operator stopped ${targetInWords(target)} at ${at}`));
    for (const call of run.inFlight.calls) call.cutOff(run.stopped.signal.reason);
    // Its workers in other processes may have another class or no tenant, so they are told by name.
    for (const { id: runId, ledger } of this.#leases.lenders()) {
      if (runId === target.runId || ledger.ended !== run.ledger.ended) continue;
      this.#pools.notices.start(() => place(pool, { action: "stop", target: { runId }, origin }));
    }
  }

  #announce(watched: WatchedRuns, run: Run): void {
    const listed = describeOpenRun(run);
    const { runId, taskClass, usd, pausedUntil } = listed;
    const notice = {
      id: `run_paused:${runId}:${pausedUntil}`,
      kind: "run_paused",
      status: "firing",
      firedAt: new Date().toISOString(),
      summary:
        `a run of class ${JSON.stringify(taskClass)} has spent ${formatUsd(toNanos(usd))}, and waits for more until ` +
        `${pausedUntil}. To let it go on: runledger grant ${runId} --usd AMOUNT`,
      ...listed,
    };
    const { notices } = this.#pools;
    notices.start(() =>
      watched.write().then(() => notices.post(run.policy.alertsFor(taskClass).webhook, notice)),
    );
  }
}

const jobOf = ({ policy, ledger, labels, budgetId }: Run): Job => ({
  policy,
  classPolicy: ledger.policy,
  labels,
  budgetId,
});

/** Calls `check` before each step under the run's outermost one. The step waits for what it gives, if anything. */
function beforeEachStep(run: Run, check: () => Wait | undefined): void {
  const { sources } = run.root.feature(ExtraFunding);
  const source = { cover: check };
  sources.add(source);
  if (run.parent) run.onEnd(() => sources.delete(source));
}

/** A job's own ceiling includes what its earlier attempts were granted, so that it does not ask for that again. */
function raiseByGrants({ ledger }: Run, granted: Nanos): undefined {
  const missing = ledger.policy.ceilings.usd + granted - ledger.account.limit[USD];
  if (missing > 0) ledger.raise(missing);
}

const isSameJob = (one: Run, other: Run): boolean =>
  one.budgetId === other.budgetId && one.labels.taskClass === other.labels.taskClass;

function noteOn(run: Run, { action, origin, at, usd }: Order): void {
  const attributes = { [ATTR.origin]: origin, ...(usd !== undefined && { [ATTR.grantUsd]: toUsd(usd) }) };
  const time = Math.max(Date.parse(at), run.ledger.startedAt);
  if (run.isOpen) run.span.span.addEvent(EVENT_PREFIX + action.replace("-", "_"), attributes, time);
}

/**
 * A child run of the same class gets a copy of its parent's `usd` ceiling. A grant raises only the parent's, so
 * under a parent that asks for grants the child is held by that one alone.
 */
function shareCeiling({ ledger, labels }: Run, parent: Run): void {
  const isCopy =
    labels.taskClass === parent.labels.taskClass &&
    ledger.policy.ceilings.usd === parent.ledger.policy.ceilings.usd;
  if (!isCopy || !(parent.ledger.asks || parent.ledger.defersCeiling)) return;
  ledger.deferCeiling();
}
