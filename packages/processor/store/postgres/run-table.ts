import { ChunkReader, ChunkWriter, hashId, type StoredRun } from "../records/index.ts";
import type { Sql } from "./database.ts";
import { makePartitions } from "./partitions.ts";
import { SUMMARY_COLUMNS, summaryOf } from "./read-rows.ts";
import { type Entry, type RunRow, rowOf } from "./rows.ts";

export interface RecordRow extends RunRow {
  stored_ms: number;
  /** Null once the steps are deleted. */
  packed: Buffer | null;
  format: number;
  names: string;
}

/** Selects `RecordRow`s from a subquery of runs. */
export const withSteps = (runs: string): string => `
  SELECT ${SUMMARY_COLUMNS}, replica, number, repriced, (extract(epoch FROM stored_at) * 1000)::float8 AS stored_ms, kept.*
  FROM ${runs} r LEFT JOIN LATERAL (
    SELECT format, names, run AS packed FROM steps
    WHERE (steps.stored_at, steps.trace_hash, steps.span_id) = (r.stored_at, r.trace_hash, r.span_id) LIMIT 1
  ) AS kept ON true`;

export function recordOf(row: RecordRow): StoredRun {
  if (row.packed) return new ChunkReader({ format: row.format, names: row.names, runs: row.packed }).run(0);
  const summary = summaryOf(row);
  const pathologies = summary.pathologies.map((finding) => ({ ...finding, steps: [] }));
  return { ...summary, pathologies, steps: [], workers: [], events: [] };
}

export const idOf = ({ traceId, spanId }: { traceId: string; spanId: string }): string =>
  `${traceId}/${spanId}`;

/** Where some runs are in `runs`, with the values `$1` and `$2`. */
export const AMONG = "trace_hash = ANY ($1) AND trace_id || '/' || span_id = ANY ($2)";

export const among = (runs: { traceId: string; spanId: string }[]): unknown[] => [
  runs.map(({ traceId }) => hashId(traceId)),
  runs.map(idOf),
];

/** Deletes runs with their steps, books that for the roll-ups, and says how many they were. */
export async function deleteRuns(sql: Sql, condition: string, values: unknown[]): Promise<number> {
  const gone = await sql<{ trace_hash: number; span_id: string; stored_at: string }>(
    `WITH gone AS (DELETE FROM runs WHERE ${condition} RETURNING *)
     INSERT INTO unrolled SELECT -1, * FROM gone RETURNING trace_hash, span_id, stored_at::text`,
    values,
  );
  if (gone.length === 0) return 0;
  await sql(
    `DELETE FROM steps WHERE stored_at = ANY ($1) AND trace_hash = ANY ($2)
       AND (trace_hash, span_id) IN (SELECT * FROM unnest($2::float8[], $3::text[]))`,
    [
      [...new Set(gone.map((row) => row.stored_at))],
      gone.map((row) => row.trace_hash),
      gone.map((row) => row.span_id),
    ],
  );
  return gone.length;
}

const writer = new ChunkWriter();

/** Adds runs that are not there. */
export async function insertRuns(sql: Sql, entries: Entry[]): Promise<void> {
  if (entries.length === 0) return;
  const whole = entries.filter(({ run }) => !run.shares);
  const timesOf = (some: Entry[]) => some.map(({ storedAt }) => storedAt);
  await makePartitions(sql, "runs", timesOf(entries));
  await makePartitions(sql, "steps", timesOf(whole));
  await sql(
    `WITH added AS (INSERT INTO runs SELECT * FROM json_populate_recordset(NULL::runs, $1) RETURNING *)
     INSERT INTO unrolled SELECT 1, * FROM added`,
    [JSON.stringify(entries.map(rowOf))],
  );
  await insertSteps(sql, whole);
}

/** The packed runs travel end to end as one binary value, which costs far less than spelling them in JSON. */
async function insertSteps(sql: Sql, entries: Entry[]): Promise<void> {
  const packed: Buffer[] = [];
  let end = 0;
  const rows = entries.map(({ run, storedAt }) => {
    writer.add(run, run.priceVersion);
    const { format, names, runs } = writer.take();
    packed.push(Buffer.from(runs));
    const [start, { length }] = [end + 1, runs];
    end += length;
    return {
      at: Math.floor(storedAt),
      hash: hashId(run.traceId),
      span: run.spanId,
      format,
      names,
      start,
      length,
    };
  });
  await sql(
    `INSERT INTO steps
     SELECT 'epoch'::timestamptz + at * interval '1 ms', hash, span, format, names, substring($2::bytea, start, length)
     FROM json_to_recordset($1) AS (at float8, hash float8, span text, format int, names text, start int, length int)`,
    [JSON.stringify(rows), Buffer.concat(packed)],
  );
}
