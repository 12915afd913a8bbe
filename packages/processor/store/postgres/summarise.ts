import type { Filter, GroupSummary, Question, Ranking, Runs, SummaryQuestion } from "../questions/index.ts";
import { allOf, Values } from "./conditions.ts";
import type { Sql } from "./database.ts";
import { ALL_FIGURES, type FigureName, merged, RANKING, SUMMARY, TOTALS } from "./figures.ts";
import { type GroupRow, groupOf, totalsOf } from "./groups.ts";
import { cellsOf, keyOf, rollUpFor } from "./plan.ts";
import type { RollUp } from "./roll-ups.ts";
import type { State } from "./state.ts";

/** Up to this many runs are read one by one, which gives exact percentiles. */
const EXACT_RUNS = 20_000;

interface Reading {
  figures: FigureName[];
  rollUp: RollUp | undefined;
  /** Groups that are not among these may be left out. */
  among?: GroupRow[];
}

/** Answers questions about groups of runs, in one transaction. */
export function summariesIn(sql: Sql, state: State): Pick<Runs, "totals" | "summarise"> {
  async function rowsOf(filter: Filter, question: Question, { figures, rollUp, among }: Reading) {
    const { by, periodMs, order = "spend", limit = Infinity, fewestRuns = 1 } = question;
    const values = new Values();
    const keys = by.map((dimension) => keyOf(dimension, periodMs));
    const cells = cellsOf(filter, { by, figures, rollUp, values, state });
    const wanted = among
      ? keys.map((key, at) => `${key} = ANY (${values.add([...new Set(among.map((row) => row.keys[at]))])})`)
      : [];
    const latest = order === "day" && by.includes("day") ? `${keyOf("day", periodMs)} DESC,` : "";
    return sql<GroupRow>(
      `SELECT ARRAY[${keys.map((key) => `${key}::text`)}]::text[] AS keys, (count(*) OVER ())::float8 AS count,
         ${figures.map((name) => `${merged(name)} AS ${name}`)}
       FROM ${cells} AS cells WHERE ${allOf(wanted)} GROUP BY ${keys.join() || "()"}
       HAVING sum(runs) >= ${values.add(Math.max(1, fewestRuns))}
       ORDER BY ${latest} sum(${order === "runs" ? "runs" : "cost"}) DESC, min(first_at)
       LIMIT ${values.add(limit < Infinity ? limit : null)}`,
      values.list,
    );
  }

  /** Postgres has put the latest days first, so that a limit keeps those. */
  function inOrder(rows: GroupRow[], { by, order }: Question): GroupRow[] {
    const day = (row: GroupRow) => Number(row.keys[by.indexOf("day")]);
    return order === "day" && by.includes("day") ? rows.sort((a, b) => day(a) - day(b)) : rows;
  }

  const sizes = new WeakMap<Filter, number>();
  async function sizeOf(filter: Filter): Promise<number> {
    if (!sizes.has(filter)) {
      const [all] = await rowsOf(
        filter,
        { by: [] },
        { figures: RANKING, rollUp: rollUpFor(filter, { by: [] }) },
      );
      sizes.set(filter, all?.runs ?? 0);
    }
    return sizes.get(filter) as number;
  }

  async function summarise(
    filter: Filter,
    question: Question & SummaryQuestion,
  ): Promise<Ranking<GroupSummary>> {
    const possible = rollUpFor(filter, question);
    const rollUp = possible && (await sizeOf(filter)) > EXACT_RUNS ? possible : undefined;
    const reading = { figures: question.spreads ? ALL_FIGURES : SUMMARY, rollUp };
    // Distributions take long to read, so with a limit the groups are ranked first.
    const limited = (question.limit ?? Infinity) < Infinity;
    const ranked = await rowsOf(filter, question, limited ? { figures: RANKING, rollUp } : reading);
    let rows = ranked;
    if (limited && ranked.length > 0) {
      const whole = await rowsOf(filter, { ...question, limit: Infinity }, { ...reading, among: ranked });
      const byKey = new Map(whole.map((row) => [JSON.stringify(row.keys), row]));
      rows = ranked.map((row) => byKey.get(JSON.stringify(row.keys)) as GroupRow);
    }
    inOrder(rows, question);
    return {
      count: ranked[0]?.count ?? 0,
      groups: {
        *[Symbol.iterator]() {
          for (const row of rows) yield groupOf(row, question, !rollUp);
        },
      },
    };
  }

  return {
    async totals(filter, question) {
      const rows = await rowsOf(filter, question, { figures: TOTALS, rollUp: rollUpFor(filter, question) });
      if (question.by.length === 0 && !question.fewestRuns) sizes.set(filter, rows[0]?.runs ?? 0);
      return {
        count: rows[0]?.count ?? 0,
        groups: inOrder(rows, question).map((row) => totalsOf(row, question)),
      };
    },
    async summarise(filter, { order = "spend", ...question }) {
      if (order !== "ratio") return summarise(filter, { ...question, order });
      const { count, groups } = await summarise(filter, { ...question, limit: Infinity });
      const highestFirst = [...groups].sort((a, b) => (b.cost.ratio ?? 0) - (a.cost.ratio ?? 0));
      return { count, groups: highestFirst.slice(0, question.limit) };
    },
  };
}
