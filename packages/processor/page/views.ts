import { PATHOLOGY_KINDS } from "../../core/index.ts";
import { commonestValues, explain, summaryOf, tailAgainstMedian, timeline } from "../analyse/index.ts";
import { missingBefore, shadowGroups, sumsOf } from "../report/index.ts";
import type { Filter, GroupSummary, Label, Runs } from "../store/index.ts";
import { type Answer, asJson, failure } from "./answer.ts";
import { spendOf } from "./group-spend.ts";
import { chartedPeriod } from "./period.ts";
import { labelFilter, rowLimit, timeFilter } from "./query.ts";
import { statusesOf, storedRunList } from "./run-list.ts";
import { rowOf } from "./run-row.ts";
import { spendCsv, spendView } from "./spend-view.ts";
import { versionsView } from "./versions-view.ts";

const BINS_PER_DECADE = { inTable: 8, alone: 16 };
const DEAREST_RUNS = 15;
const FILTER_VALUES = 200;
const TOOLS = 12;
const LATEST_RUNS = 50_000;

export type ClassesView = Awaited<ReturnType<typeof classesView>>;
export type ClassView = Awaited<ReturnType<typeof classView>>;
export type FiltersView = Awaited<ReturnType<typeof filtersView>>;

/** Answers `/api/VIEW` from the stored runs. Money is in nanos, and times are epoch milliseconds. */
export async function answerView(runs: Runs, view: string, query: URLSearchParams): Promise<Answer> {
  const filter = () => ({ ...timeFilter(query), ...labelFilter(query) });
  if (view === "classes") return asJson(await classesView(runs, filter(), query));
  if (view === "class") return asJson(await classView(runs, filter(), query));
  if (view === "versions") return asJson(await versionsView(runs, filter(), query));
  if (view === "runs") return asJson(await storedRunList(runs, filter(), query));
  if (view === "spend") return asJson(await spendView(runs, filter(), query));
  if (view === "spend.csv") return await spendCsv(runs, filter(), query);
  if (view === "filters") return asJson(await filtersView(runs, query));
  if (view === "run") return await storedRun(runs, query);
  return failure(404, `There is no view named "${view}".`);
}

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

/** Only the tenant narrows the choices of another filter, its users, so each can be changed without being cleared. */
async function filtersView(runs: Runs, query: URLSearchParams) {
  const { taskClass, tenant } = labelFilter(query);
  const all: Filter = { ...timeFilter(query), taskClass };
  const choices = async (label: Label, among: Filter) => {
    const commonest = await commonestValues(runs, among, { label, limit: FILTER_VALUES + 1 });
    const values = commonest.slice(0, FILTER_VALUES).map(({ value }) => value);
    return { values, more: commonest.length > FILTER_VALUES || among.latest !== undefined };
  };
  // Tenants and users can be so many that reading every run's would take longer than the view itself.
  const [total] = (await runs.totals(all, { by: [] })).groups;
  const latest =
    total && total.runs > LATEST_RUNS ? { ...all, until: total.lastAt + 1, latest: LATEST_RUNS } : all;
  return {
    keptFrom: missingBefore(runs, all),
    class: query.has("classes") ? await choices("taskClass", { ...latest, taskClass: undefined }) : undefined,
    tenant: await choices("tenant", latest),
    user: await choices("user", tenant === undefined ? latest : { ...all, tenant }),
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
