import type { Changes } from "../questions/index.ts";
import { hashId, type StoredRun, withEarlierPrices } from "../records/index.ts";
import type { Sql } from "./database.ts";
import { rollUpWhenDue } from "./roll-ups.ts";
import type { Entry } from "./rows.ts";
import {
  AMONG,
  among,
  deleteRuns,
  idOf,
  insertRuns,
  type RecordRow,
  recordOf,
  withSteps,
} from "./run-table.ts";

interface Present
  extends Pick<StoredRun, "traceId" | "spanId" | "status" | "cost">,
    Pick<Entry, "replica" | "number" | "repriced" | "storedAt"> {}

/** Applies one page of a replica's changes. A run that is there already is replaced, so a page can be applied twice. */
export async function publishRuns(
  sql: Sql,
  { replica, stepsMs }: { replica: number; stepsMs: number },
  { added, removed }: Changes,
): Promise<void> {
  const traces = [...added.map(({ run }) => run), ...removed].map(({ traceId }) => hashId(traceId));
  if (traces.length === 0) return;
  const present = await sql<Present>(
    `SELECT trace_id AS "traceId", span_id AS "spanId", status, cost, replica, number, repriced,
       (extract(epoch FROM stored_at) * 1000)::float8 AS "storedAt"
     FROM runs WHERE trace_hash = ANY ($1)`,
    [traces],
  );
  const byId = new Map(present.map((run) => [idOf(run), run]));
  const repriced = await wholeRuns(
    sql,
    present.filter((run) => run.repriced),
  );

  const numbers = new Set(removed.map(({ number }) => number));
  const gone = present.filter((run) => run.replica === replica && numbers.has(run.number));
  const entries: Entry[] = [];
  for (const { run: recorded, number, storedAt } of added) {
    // The replica knows nothing of what `reprice` did here.
    const earlier = repriced.get(recorded.traceId);
    const priced =
      earlier && withEarlierPrices({ ...recorded, priceVersion: earlier[0]?.priceVersion ?? "" }, earlier);
    let run = priced ?? recorded;
    let before = byId.get(idOf(run));
    if (before?.replica === replica && storedAt - before.storedAt > stepsMs) {
      // The replica had deleted the earlier spans, so this holds only the later part of the run. It is kept beside it.
      run = { ...run, spanId: `${run.spanId}-${number}` };
      before = byId.get(idOf(run));
    }
    if (before && before.replica !== replica && isFuller(before, run)) continue;
    if (before) gone.push(before);
    entries.push({ run, number, storedAt, replica, repriced: priced !== undefined });
    const { traceId, spanId, status, cost } = run;
    byId.set(idOf(run), { traceId, spanId, status, cost, replica, number, storedAt, repriced: false });
  }
  if (gone.length > 0) await deleteRuns(sql, AMONG, among(gone));
  await insertRuns(sql, entries);
  await rollUpWhenDue(sql);
}

/** When two replicas had spans of one run, only one copy counts: the one with the run's own span, else the dearer. */
function isFuller(a: Present, b: StoredRun): boolean {
  const ended = ({ status }: Pick<StoredRun, "status">) => Number(status !== "incomplete");
  return (ended(a) - ended(b) || a.cost - b.cost) > 0;
}

/** By trace. */
async function wholeRuns(sql: Sql, wanted: Present[]): Promise<Map<string, StoredRun[]>> {
  const byTrace = new Map<string, StoredRun[]>();
  if (wanted.length === 0) return byTrace;
  for (const row of await sql<RecordRow>(withSteps(`(SELECT * FROM runs WHERE ${AMONG})`), among(wanted)))
    byTrace.set(row.trace_id, [...(byTrace.get(row.trace_id) ?? []), recordOf(row)]);
  return byTrace;
}
