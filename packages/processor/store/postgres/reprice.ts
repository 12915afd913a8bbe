import type { Filter, RunStore } from "../questions/index.ts";
import type { Database } from "./database.ts";
import { rollUpWhenDue } from "./roll-ups.ts";
import type { Entry } from "./rows.ts";
import { AMONG, among, deleteRuns, insertRuns, type RecordRow, recordOf, withSteps } from "./run-table.ts";
import { snapshotOf } from "./snapshot.ts";
import { reading, writing } from "./state.ts";

/** Each page is read again under the lock, since a late span may have revised a run meanwhile. */
export const reprice = (
  db: Database,
  filter: Filter,
  change: Parameters<RunStore["reprice"]>[1],
): Promise<void> =>
  reading(db, async (snapshot, state) => {
    for await (const page of snapshotOf(snapshot, state).summaries(filter)) {
      await writing(db, async (sql) => {
        const rows = await sql<RecordRow>(withSteps(`(SELECT * FROM runs WHERE ${AMONG})`), among(page));
        const entries = rows.flatMap((row): Entry[] => {
          const run = row.packed ? change(recordOf(row)) : undefined;
          return run
            ? [{ run, storedAt: row.stored_ms, replica: row.replica, number: row.number, repriced: true }]
            : [];
        });
        if (entries.length === 0) return;
        await deleteRuns(sql, AMONG, among(entries.map(({ run }) => run)));
        await insertRuns(sql, entries);
        await rollUpWhenDue(sql);
      });
    }
  });
