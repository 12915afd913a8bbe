import { actionsIn, openRunsIn, type Pool, standingStops, targetInWords } from "../../pool/index.ts";
import type { SharedPool } from "./shared-pool.ts";

const ROWS = 100;
const ACTIONS = 20;

export type ControlView = Awaited<ReturnType<typeof controlView>>;
export type RunControlView = Awaited<ReturnType<typeof runControlView>>;

const firstOf = <Row>(rows: Row[]) => ({ count: rows.length, rows: rows.slice(0, ROWS) });

/** What is in the pool now. `find` narrows the limits and the runs by name. */
export async function controlView(shared: SharedPool, find: string, canAct: boolean) {
  const pool = shared.get();
  if (!pool) return { pool: undefined };
  const part = find.trim().toLowerCase();
  const has = (...names: string[]) => names.some((name) => name.toLowerCase().includes(part));
  const [uses, runs, stops, actions] = await Promise.all([
    shared.uses(pool),
    openRunsIn(pool),
    standingStops(pool),
    actionsIn(pool, 1),
  ]);
  return {
    pool: pool.where,
    canAct,
    limits: firstOf(uses.filter(({ name }) => has(name))),
    runs: firstOf(runs.filter(({ runId, taskClass, tenant, user }) => has(runId, taskClass, tenant, user))),
    stops: stops.map(({ id, target, at, origin }) => ({ id, target: targetInWords(target), at, origin })),
    actions: actions.slice(0, ACTIONS),
  };
}

/** One run, if some process is working on it. */
export async function runControlView(pool: Pool | undefined, runId: string, canAct: boolean) {
  return { canAct, run: pool && (await openRunsIn(pool)).find((run) => run.runId === runId) };
}

/** The ids of the runs that wait for a grant, and of those that they work for. Spans say nothing of a pause. */
export async function pausedView(pool: Pool | undefined): Promise<string[]> {
  const paused = pool ? (await openRunsIn(pool)).filter(({ state }) => state === "paused") : [];
  return paused.flatMap(({ runId, parentRunId }) => (parentRunId ? [runId, parentRunId] : runId));
}
