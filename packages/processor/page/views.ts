import { PATHOLOGY_KINDS } from "../../core/index.ts";
import { commonestValues, explain, summaryOf, tailAgainstMedian, timeline } from "../analyse/index.ts";
import {
  asCsv,
  missingBefore,
  orderFor,
  overviewOf,
  readDimensions,
  reportOf,
  sumsOf,
} from "../report/index.ts";
import type { Filter, GroupSummary, Label, Runs, Totals } from "../store/index.ts";
import { type Answer, asJson, failure } from "./answer.ts";
import { BadQuery, labelFilter, parameter, rowLimit, timeFilter } from "./query.ts";
import { rowOf } from "./run-row.ts";

const BINS_PER_DECADE = { inTable: 8, alone: 16 };
const DEAREST_RUNS = 15;
const FILTER_VALUES = 200;
const TOOLS = 12;
const LATEST_RUNS = 50_000;

export type ClassesView = Awaited<ReturnType<typeof classesView>>;
export type ClassView = Awaited<ReturnType<typeof classView>>;
export type SpendView = Awaited<ReturnType<typeof spendView>>;
export type FiltersView = Awaited<ReturnType<typeof filtersView>>;

/** Answers `/api/VIEW` from the stored runs. Money is in nanos, and times are epoch milliseconds. */
export async function answerView(runs: Runs, view: string, query: URLSearchParams): Promise<Answer> {
  const filter = () => ({ ...timeFilter(query), ...labelFilter(query) });
  try {
    if (view === "classes") return asJson(await classesView(runs, filter(), query));
    if (view === "class") return asJson(await classView(runs, filter(), query));
    if (view === "spend") return asJson(await spendView(runs, filter(), query));
    if (view === "spend.csv") return await spendCsv(runs, filter(), query);
    if (view === "filters") return asJson(await filtersView(runs, query));
    if (view === "run") return await storedRun(runs, query);
    return failure(404, `There is no view named "${view}".`);
  } catch (error) {
    if (error instanceof BadQuery) return failure(400, error.message);
    throw error;
  }
}

const spendOf = ({ key, runs, unknownCostRuns, spend, estimatedCost, unpricedCalls }: Totals) => ({
  key,
  runs,
  unknownCostRuns,
  cost: { total: spend },
  estimatedCost,
  unpricedCalls,
});

const distributionOf = (group: GroupSummary, binsPerDecade: number) => ({
  ...spendOf(group),
  cost: group.cost,
  ceiling: group.ceiling,
  refusalRate: group.refusedRuns / group.runs,
  histogram: group.histogram(binsPerDecade),
});

async function classesView(runs: Runs, filter: Filter, query: URLSearchParams) {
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

async function classView(runs: Runs, filter: Filter, query: URLSearchParams) {
  const all = await summaryOf(runs, filter, true);
  if (!all) return null;
  const shapes = await tailAgainstMedian(runs, filter, all);
  const pathology = PATHOLOGY_KINDS.find((kind) => kind === query.get("pathology"));
  return {
    ...distributionOf(all, BINS_PER_DECADE.alone),
    pathologies: all.pathologies,
    spreads: all.spreads(),
    timeline: await timeline(runs, filter, all),
    tail: shapes.dear,
    median: shapes.usual,
    tools: shapes.tools.slice(0, TOOLS),
    explanation: explain(shapes),
    dearest: (await runs.dearest({ ...filter, pathology }, DEAREST_RUNS)).map(rowOf),
  };
}

const dimensionsOf = (query: URLSearchParams) =>
  parameter(query, "by", readDimensions) ?? ["tenant" as const];

async function spendView(runs: Runs, filter: Filter, query: URLSearchParams) {
  const by = dimensionsOf(query);
  const { count, groups } = await runs.totals(filter, { by, order: orderFor(by), limit: rowLimit(query) });
  const days = await runs.totals(filter, { by: ["day"], order: "day" });
  return {
    ...(await overviewOf(runs, filter)),
    by,
    count,
    groups: Array.from(groups, spendOf),
    days: Array.from(days.groups, ({ key, runs, spend, estimatedCost }) => ({
      at: Date.parse(key.day as string),
      runs,
      cost: spend,
      estimatedCost,
    })),
  };
}

async function spendCsv(runs: Runs, filter: Filter, query: URLSearchParams): Promise<Answer> {
  const report = await reportOf(runs, filter, { by: dimensionsOf(query), limit: Infinity });
  return { status: 200, type: "text/csv", body: [...asCsv(report)].join("") };
}

/** One filter does not narrow the choices of another, so it can be changed without being cleared. */
async function filtersView(runs: Runs, query: URLSearchParams) {
  const all: Filter = { ...timeFilter(query), taskClass: labelFilter(query).taskClass };
  const choices = async (label: Label, among: Filter) => {
    const commonest = await commonestValues(runs, among, { label, limit: FILTER_VALUES + 1 });
    const values = commonest.slice(0, FILTER_VALUES).map(({ value }) => value);
    return { values, more: commonest.length > FILTER_VALUES || among !== all };
  };
  // Tenants and users can be so many that reading every run's would take longer than the view itself.
  const [total] = (await runs.totals(all, { by: [] })).groups;
  const latest =
    total && total.runs > LATEST_RUNS ? { ...all, until: total.lastAt + 1, latest: LATEST_RUNS } : all;
  return {
    keptFrom: missingBefore(runs, all),
    tenant: await choices("tenant", latest),
    user: await choices("user", latest),
    entryPoint: await choices("entryPoint", all),
    serviceVersion: await choices("serviceVersion", all),
  };
}

/** With no `span`, the trace's dearest run. */
async function storedRun(runs: Runs, query: URLSearchParams): Promise<Answer> {
  const traceId = query.get("trace")?.toLowerCase() ?? "";
  const [dearest] = await runs.dearest({ traceId, spanId: query.get("span")?.toLowerCase() }, 1);
  if (!dearest) {
    const cause = "Its spans may not have arrived yet, or it may be older than the retention period.";
    return failure(404, `No such run is stored for the trace "${traceId}". ${cause}`);
  }
  const [run] = await runs.sample({ traceId, spanId: dearest.spanId }, 1);
  return asJson(run);
}
