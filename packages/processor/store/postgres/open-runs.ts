import type { RunRecord, RunSummary } from "../../../core/index.ts";
import type { OpenFilter, Replica } from "../questions/index.ts";
import { asText } from "./column-values.ts";
import { allOf, during, onIdPrefix, onLabels, Values } from "./conditions.ts";
import type { Sql } from "./database.ts";
import { labelsOf } from "./rows.ts";

const PAGE_RUNS = 5000;
/** Reading an open run's steps means assembling it, so of those that changed only the dearest go with them. */
const WITH_STEPS = { runs: 20, mostSteps: 5000 };

export interface OpenChanges {
  added: RunSummary[];
  gone: RunSummary[];
  more: boolean;
}

/** How a replica's open runs differ from those that it has `sent`. */
export function openChanges(replica: Replica, sent: ReadonlySet<RunSummary>): OpenChanges {
  const open = new Set(replica.openRuns());
  const added = [...open].filter((run) => !sent.has(run));
  const gone = [...sent].filter((run) => !open.has(run));
  return { added: added.slice(0, PAGE_RUNS), gone, more: added.length > PAGE_RUNS };
}

export async function publishOpenRuns(
  sql: Sql,
  from: { id: number; replica: Replica },
  { added, gone }: OpenChanges,
) {
  if (gone.length > 0) {
    await sql(
      "DELETE FROM open_runs WHERE replica = $1 AND (trace_id, span_id) IN (SELECT * FROM unnest($2::text[], $3::text[]))",
      [from.id, gone.map(({ traceId }) => traceId), gone.map(({ spanId }) => spanId)],
    );
  }
  if (added.length === 0) return;
  const rows = added
    .toSorted((a, b) => b.cost - a.cost)
    .map((run, rank) => {
      const whole = rank < WITH_STEPS.runs && run.modelCalls + run.toolCalls <= WITH_STEPS.mostSteps;
      const record = whole
        ? from.replica.openRunsOf(run.traceId).find(({ spanId }) => spanId === run.spanId)
        : undefined;
      const summary = JSON.stringify({ ...run, steps: [], workers: [], events: [] });
      return Object.assign(labelsOf(run), {
        replica: from.id,
        summary,
        record: record && JSON.stringify(record),
      });
    });
  await sql("INSERT INTO open_runs SELECT * FROM json_populate_recordset(NULL::open_runs, $1)", [
    JSON.stringify(rows),
  ]);
}

export async function openRuns(sql: Sql, filter: OpenFilter, limit: number) {
  const { leastCost = 0, startedBefore, ...labels } = filter;
  const values = new Values();
  const where = allOf([
    ...onLabels(labels, values),
    ...onIdPrefix(labels, values),
    ...during("started_at", undefined, startedBefore),
    `cost >= ${values.add(leastCost)}`,
  ]);
  const rows = await sql<{ summary: string; count: number }>(
    `SELECT summary, (SELECT count(*)::int FROM live_runs WHERE ${where}) AS count
     FROM live_runs WHERE ${where} ORDER BY cost DESC, trace_id, span_id LIMIT ${values.add(limit)}`,
    values.list,
  );
  return { count: rows[0]?.count ?? 0, dearest: rows.map(({ summary }): RunSummary => JSON.parse(summary)) };
}

export async function openRunsOf(sql: Sql, traceId: string): Promise<RunRecord[]> {
  const rows = await sql<{ run: string }>(
    "SELECT coalesce(record, summary) AS run FROM live_runs WHERE trace_id = $1",
    [asText(traceId)],
  );
  return rows.map(({ run }) => JSON.parse(run));
}
