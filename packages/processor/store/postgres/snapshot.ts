import type { Filter, Runs } from "../questions/index.ts";
import { runsWhere, Values } from "./conditions.ts";
import type { Sql } from "./database.ts";
import { partitionsOf } from "./partitions.ts";
import { SUMMARY_COLUMNS, summaryOf } from "./read-rows.ts";
import type { RunRow } from "./rows.ts";
import { type RecordRow, recordOf, withSteps } from "./run-table.ts";
import type { State } from "./state.ts";
import { summariesIn } from "./summarise.ts";

const PAGE_RUNS = 1000;
const ORDERS = {
  cost: "cost",
  startedAt: "started_at",
  durationMs: "duration_ms",
  steps: "model_calls + tool_calls",
};

/** Answers questions within one transaction. */
export function snapshotOf(sql: Sql, state: State): Runs {
  /**
   * Each partition is asked on its own. Given the whole table, Postgres would walk the index of `order` through every
   * partition, to the very end of those that have no run of the period.
   */
  async function firstBy<Row>(
    order: string,
    { filter, limit }: { filter: Filter; limit: number },
    statement: (runs: string) => string,
  ) {
    const values = new Values();
    const first = `ORDER BY ${order} LIMIT ${values.add(limit)}`;
    const tables =
      filter.latest === undefined ? (await partitionsOf(sql, "runs")).map(({ name }) => name) : ["runs"];
    if (tables.length === 0) return [];
    const each = tables.map(
      (table) => `(SELECT * FROM ${runsWhere(filter, values, state, table)} r ${first})`,
    );
    return sql<Row>(statement(`(SELECT * FROM (${each.join(" UNION ALL ")}) r ${first})`), values.list);
  }

  let cursors = 0;
  async function* pages<Row, Run>(
    filter: Filter,
    statement: (runs: string) => string,
    read: (row: Row) => Run,
  ) {
    const cursor = `runs_${cursors++}`;
    const values = new Values();
    await sql(
      `DECLARE ${cursor} NO SCROLL CURSOR FOR ${statement(runsWhere(filter, values, state))}`,
      values.list,
    );
    for (;;) {
      const rows = await sql<Row>(`FETCH ${PAGE_RUNS} FROM ${cursor}`);
      if (rows.length > 0) yield rows.map(read);
      if (rows.length < PAGE_RUNS) return;
    }
  }

  const list: Runs["list"] = async (filter, { order, ascending, offset, limit }) => {
    const by = [ORDERS[order], "trace_hash", "span_id"]
      .map((key) => `${key} ${ascending ? "ASC" : "DESC"}`)
      .join();
    const page = (runs: string) => `SELECT ${SUMMARY_COLUMNS} FROM ${runs} r ORDER BY ${by} OFFSET ${offset}`;
    return (await firstBy<RunRow>(by, { filter, limit: offset + limit }, page)).map(summaryOf);
  };

  return {
    keptFrom: state.keptFrom,
    countOpen: async () =>
      (await sql<{ count: number }>("SELECT count(*)::int FROM live_runs"))[0]?.count ?? 0,
    ...summariesIn(sql, state),
    dearest: async (filter, limit) => {
      const dearestFirst = (runs: string) => `SELECT ${SUMMARY_COLUMNS} FROM ${runs} r ORDER BY cost DESC`;
      return (await firstBy<RunRow>("cost DESC", { filter, limit }, dearestFirst)).map(summaryOf);
    },
    list,
    sample: async (filter, limit) =>
      (await firstBy<RecordRow>("trace_hash", { filter, limit }, withSteps)).map(recordOf),
    records: (filter) => pages(filter, withSteps, recordOf),
    summaries: (filter) => pages(filter, (runs) => `SELECT ${SUMMARY_COLUMNS} FROM ${runs} r`, summaryOf),
  };
}
