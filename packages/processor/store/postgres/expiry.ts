import type { RetentionSetting } from "../../../core/index.ts";
import { logDeletion, settleRetention } from "../questions/index.ts";
import { timestamp } from "./column-values.ts";
import { allOf, during } from "./conditions.ts";
import type { Database, Sql } from "./database.ts";
import { type Partitioned, partitionsOf } from "./partitions.ts";
import { ROLL_UP_TABLES, rollUpAll } from "./roll-ups.ts";
import { deleteRuns } from "./run-table.ts";
import { retentionOf, setState, writing } from "./state.ts";

/** Rows wait for their whole partition to expire, unless that would keep them this much longer than the retention. */
const LONGEST_OVERSTAY = 0.1;
const RUNS_AT_ONCE = 10_000;

interface Deletion {
  runs: number;
  storedBefore: number;
  more: boolean;
}

/** Deletes runs, and then steps, by when they were stored. */
export async function expire(db: Database, setting: RetentionSetting, now: number): Promise<void> {
  for (const table of ["runs", "steps"] as const) {
    for (let more = true; more; ) {
      const deleted = await writing(db, async (sql, state) => {
        const retention = settleRetention(setting, retentionOf(state));
        await setState(sql, "retention", retention);
        const keptMs = table === "runs" ? retention.totalsMs : retention.stepsMs;
        if (keptMs >= now) return undefined;
        const deletion =
          (await dropPartition(sql, table, now - keptMs)) ??
          (await deleteRows(sql, table, now - keptMs * (1 + LONGEST_OVERSTAY)));
        const key = table === "runs" ? "keptFrom" : "stepsKeptFrom";
        if (deletion.runs > 0) await setState(sql, key, Math.max(deletion.storedBefore, state[key] ?? 0));
        return { ...deletion, retention };
      });
      if (!deleted) break;
      const { runs, storedBefore, retention } = deleted;
      logDeletion(table, { store: db.name, runs, storedBefore, retention });
      more = deleted.more;
    }
  }
}

async function dropPartition(sql: Sql, table: Partitioned, before: number): Promise<Deletion | undefined> {
  const [oldest] = await partitionsOf(sql, table);
  if (!oldest || oldest.until > before) return undefined;
  const { name, since, until } = oldest;
  const [all] = await sql<{ count: number }>(`SELECT count(*)::float8 AS count FROM ${name}`);
  if (table === "runs") {
    for (const rollUp of ROLL_UP_TABLES)
      await sql(`DELETE FROM ${rollUp} WHERE stored_month = $1`, [timestamp(since)]);
    await sql(`DELETE FROM unrolled WHERE ${allOf(during("stored_at", since, until))}`);
  }
  // Everything else would queue behind a drop that waits for someone's long query. The next try is soon enough.
  await sql(`SET LOCAL lock_timeout = '1s'; DROP TABLE ${name}`);
  return { runs: all?.count ?? 0, storedBefore: until, more: true };
}

async function deleteRows(sql: Sql, table: Partitioned, storedBefore: number): Promise<Deletion> {
  const overdue = allOf(during("stored_at", -Infinity, storedBefore));
  if (table === "steps") {
    const [gone] = await sql<{ count: number }>(
      `WITH gone AS (DELETE FROM steps WHERE ${overdue} RETURNING 1) SELECT count(*)::float8 AS count FROM gone`,
    );
    return { runs: gone?.count ?? 0, storedBefore, more: false };
  }
  const some = `ARRAY(SELECT trace_hash FROM runs WHERE ${overdue} LIMIT ${RUNS_AT_ONCE})`;
  const runs = await deleteRuns(sql, `${overdue} AND trace_hash = ANY (${some})`, []);
  if (runs > 0) await rollUpAll(sql);
  return { runs, storedBefore, more: runs >= RUNS_AT_ONCE };
}
