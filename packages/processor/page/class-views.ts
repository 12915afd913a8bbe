import { PATHOLOGY_KINDS } from "../../core/index.ts";
import { explain, summaryOf, tailAgainstMedian, timeline } from "../analyse/index.ts";
import { shadowGroups, sumsOf } from "../report/index.ts";
import type { Filter, GroupSummary, Runs } from "../store/index.ts";
import { spendOf } from "./group-spend.ts";
import { chartedPeriod } from "./period.ts";
import { rowLimit } from "./query.ts";
import { statusesOf } from "./run-list.ts";
import { rowOf } from "./run-row.ts";

const BINS_PER_DECADE = { inTable: 8, alone: 16 };
const DEAREST_RUNS = 15;
const TOOLS = 12;

export type ClassesView = Awaited<ReturnType<typeof classesView>>;
export type ClassView = Awaited<ReturnType<typeof classView>>;

const distributionOf = (group: GroupSummary, binsPerDecade: number) => ({
  ...spendOf(group),
  cost: group.cost,
  ceiling: group.ceiling,
  refusalRate: group.refusedRuns / group.runs,
  histogram: group.histogram(binsPerDecade),
});

/** The ranking of task classes. */
export async function classesView(runs: Runs, filter: Filter, query: URLSearchParams) {
  const classLike = query.get("find")?.trim();
  const order = query.get("order") === "spend" ? "spend" : "ratio";
  const question = { by: ["taskClass"], order, limit: rowLimit(query) } as const;
  const { count, groups } = await runs.summarise(classLike ? { ...filter, classLike } : filter, question);
  const [all] = (await runs.totals(filter, { by: [] })).groups;
  return {
    ...sumsOf(all),
    count,
    classes: Array.from(groups, (group) => distributionOf(group, BINS_PER_DECADE.inTable)),
  };
}

/** One task class; null if it has no runs. */
export async function classView(runs: Runs, filter: Filter, query: URLSearchParams) {
  const all = await summaryOf(runs, filter, true);
  if (!all) return null;
  const shapes = await tailAgainstMedian(runs, filter, all);
  const pathology = PATHOLOGY_KINDS.find((kind) => kind === query.get("pathology"));
  return {
    ...distributionOf(all, BINS_PER_DECADE.alone),
    statuses: await statusesOf(runs, filter),
    pathologies: all.pathologies,
    shadow: (await shadowGroups(runs, filter, [])).all[0]?.causes ?? [],
    spreads: all.spreads(),
    period: chartedPeriod(filter, Date.now()),
    timeline: await timeline(runs, filter, all),
    tail: shapes.dear,
    median: shapes.usual,
    tools: shapes.tools.slice(0, TOOLS),
    explanation: explain(shapes),
    dearest: (await runs.dearest({ ...filter, pathology }, DEAREST_RUNS)).map(rowOf),
  };
}
