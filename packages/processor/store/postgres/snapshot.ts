import type { Filter, Runs } from "../questions/index.ts";
import { runsWhere, Values } from "./conditions.ts";
import type { Sql } from "./database.ts";
import { type RunRow, SUMMARY, summaryOf } from "./rows.ts";
import { type RecordRow, recordOf, withSteps } from "./run-table.ts";
import type { State } from "./state.ts";
import { summariesIn } from "./summarise.ts";

const PAGE_RUNS = 1000;

/** Answers questions within one transaction. */
export function snapshotOf(sql: Sql, state: State): Runs {
  const select = <Row>(filter: Filter, statement: (runs: string, values: Values) => string) => {
    const values = new Values();
    return sql<Row>(statement(runsWhere(filter, values, state), values), values.list);
  };

  let cursors = 0;
  async function* pages<Row, Run>(
    filter: Filter,
    statement: (runs: string) => string,
    read: (row: Row) => Run,
  ) {
    const cursor = `runs_${cursors++}`;
    await select(filter, (runs) => `DECLARE ${cursor} NO SCROLL CURSOR FOR ${statement(runs)}`);
    for (;;) {
      const rows = await sql<Row>(`FETCH ${PAGE_RUNS} FROM ${cursor}`);
      if (rows.length > 0) yield rows.map(read);
      if (rows.length < PAGE_RUNS) return;
    }
  }

  return {
    keptFrom: state.keptFrom,
    countOpen: async () =>
      (await sql<{ count: number }>("SELECT count(*)::int FROM live_runs"))[0]?.count ?? 0,
    ...summariesIn(sql, state),
    async dearest(filter, limit) {
      const rows = await select<RunRow>(
        filter,
        (runs, values) => `SELECT ${SUMMARY} FROM ${runs} r ORDER BY cost DESC LIMIT ${values.add(limit)}`,
      );
      return rows.map(summaryOf);
    },
    async sample(filter, size) {
      const rows = await select<RecordRow>(filter, (runs, values) =>
        withSteps(`(SELECT * FROM ${runs} r ORDER BY trace_hash LIMIT ${values.add(size)})`),
      );
      return rows.map(recordOf);
    },
    records: (filter) => pages(filter, withSteps, recordOf),
    summaries: (filter) => pages(filter, (runs) => `SELECT ${SUMMARY} FROM ${runs} r`, summaryOf),
  };
}
