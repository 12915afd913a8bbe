import type { Nanos, RunRecord, Step } from "../../../core/index.ts";
import { isCall } from "../../../core/loops/call.ts";

/** A part of a run's cost. The rows directly under a row add up to it. */
export interface WorkerRow {
  /** Names it in an address. */
  id: string;
  /**
   * `own`: the steps that a run or a worker took itself, beside its workers'. `lease`: money lent that no
   * worker accounted for. `unseen`: spend that was reported, but whose spans did not come.
   */
  kind: "run" | "worker" | "own" | "lease" | "unseen";
  name: string;
  depth: number;
  time: { startMs: number; durationMs: number } | undefined;
  cost: Nanos;
  calls: number;
  failures: number;
  /** The indexes of the steps that are in no row under it. */
  steps: number[];
  under: WorkerRow[];
}

/** Each worker's name with its service, and with a number in order of start where several share both. */
export function workerNames({ workers }: RunRecord): string[] {
  const names = workers.map(({ name, service }) =>
    service && service !== name ? `${service}: ${name}` : name,
  );
  const alike = new Map<string, number[]>();
  for (const [index] of [...workers.entries()].sort(([, a], [, b]) => a.startMs - b.startMs)) {
    const name = names[index] as string;
    if (!alike.get(name)?.push(index)) alike.set(name, [index]);
  }
  for (const [name, indexes] of alike) {
    if (indexes.length > 1) for (const [at, index] of indexes.entries()) names[index] = `${name} #${at + 1}`;
  }
  return names;
}

/** The whole run, and then each row after the one that it is part of, dearest first. */
export function workerRows(run: RunRecord, names: string[]): WorkerRow[] {
  const root = rowOf("all", "run", "Whole run", { startMs: 0, durationMs: run.durationMs });
  const workers = run.workers.map((worker, at) => rowOf(String(at), "worker", names[at] ?? "", worker));
  for (const [at, row] of workers.entries()) (workers[run.workers[at]?.parent ?? -1] ?? root).under.push(row);
  for (const [at, step] of run.steps.entries()) {
    const taker = workers[step.worker] ?? root;
    const row = step.type === "lease" ? rowOf(`lease-${at}`, "lease", step.name, step) : taker;
    if (row !== taker) taker.under.push(row);
    book(row, step, at);
  }

  // Workers come after their parents, so going backwards a row's parts are complete before it is.
  for (const row of [...workers.toReversed(), root]) {
    if (row.under.length === 0) continue;
    const parts = [...row.under];
    if (row === root || row.steps.length > 0) {
      const name = `${row === root ? run.taskClass : row.name}, its own steps`;
      row.under.push({ ...row, id: `own-${row.id}`, kind: "own", name, time: undefined, under: [] });
      row.steps = [];
    }
    for (const part of parts) {
      row.cost += part.cost;
      row.calls += part.calls;
      row.failures += part.failures;
    }
  }
  const cost = run.cost - root.cost;
  const calls = Math.max(0, run.modelCalls + run.toolCalls - root.calls);
  if (cost > run.cost / 1000 && root.under.length > 0) {
    root.under.push({ ...rowOf("unseen", "unseen", "Steps whose spans did not come"), cost, calls });
  }
  root.cost = run.cost;
  root.calls += calls;
  return withAllUnder(root);
}

function rowOf(id: string, kind: WorkerRow["kind"], name: string, time?: WorkerRow["time"]): WorkerRow {
  return { id, kind, name, depth: 0, time, cost: 0, calls: 0, failures: 0, steps: [], under: [] };
}

function book(row: WorkerRow, step: Step, index: number): void {
  row.steps.push(index);
  row.cost += step.cost;
  if (!isCall(step)) return;
  row.calls++;
  if (step.outcome === "error") row.failures++;
}

/** Without recursion, since workers can nest to any depth. */
export function withAllUnder(top: WorkerRow): WorkerRow[] {
  const rows: WorkerRow[] = [];
  const pending = [top];
  for (let row = pending.pop(); row; row = pending.pop()) {
    rows.push(row);
    for (const part of row.under.toSorted((a, b) => b.cost - a.cost).reverse()) {
      part.depth = row.depth + 1;
      pending.push(part);
    }
  }
  return rows;
}
