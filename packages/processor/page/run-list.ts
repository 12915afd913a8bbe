import type { RunSummary } from "../../core/index.ts";
import { toName } from "../read/index.ts";
import { type Filter, RUN_ORDERS, type RunPage, type RunStore, type Runs } from "../store/index.ts";
import { openFilter, parameter } from "./query.ts";
import { rowOf } from "./run-row.ts";

const PAGE_RUNS = 50;
/** These pick the trace id out of a whole `traceparent`, or its start. Its span may be any of the trace's. */
const TRACEPARENT = /(?:^|[\s"'=:])[0-9a-f]{2}-([0-9a-f]{32})(?:-|$)/i;
const TRACEPARENT_START = /^00-([0-9a-f]{8,})$/i;

export type RunList = Awaited<ReturnType<typeof openRunList>>;
export type StoredRunList = Awaited<ReturnType<typeof storedRunList>>;

/** What was pasted into the box, as the start of an id. */
function idFilter(query: URLSearchParams): Pick<Filter, "idPrefix"> {
  const text = query
    .get("id")
    ?.trim()
    .replace(/^["'`]|["'`,]+$/g, "");
  if (!text) return {};
  return { idPrefix: (TRACEPARENT.exec(text) ?? TRACEPARENT_START.exec(text))?.[1] ?? toName(text) };
}

function pageOf(query: URLSearchParams): RunPage {
  const page = parameter(query, "page", (text) => {
    if (/^[1-9]\d{0,6}$/.test(text)) return Number(text);
    throw new Error("Pages are numbered from 1.");
  });
  return {
    order: RUN_ORDERS.find((order) => order === query.get("sort")) ?? "cost",
    ascending: query.has("ascending"),
    offset: ((page ?? 1) - 1) * PAGE_RUNS,
    limit: PAGE_RUNS,
  };
}

const listOf = (runs: RunSummary[], count: number, { offset }: RunPage) => ({
  runs: runs.map(rowOf),
  count,
  page: offset / PAGE_RUNS + 1,
  pages: Math.ceil(count / PAGE_RUNS),
});

/** How many runs ended in each way, the commonest first. */
export async function statusesOf(runs: Runs, filter: Filter) {
  const { groups } = await runs.totals(filter, { by: ["status"], order: "runs" });
  return Array.from(groups, ({ key, runs, spend }) => ({
    status: key.status as RunSummary["status"],
    runs,
    cost: spend,
  }));
}

/** One page of the finished runs. */
export async function storedRunList(runs: Runs, filter: Filter, query: URLSearchParams) {
  const among = { ...filter, ...idFilter(query) };
  const status = query.get("status") || undefined;
  const statuses = await statusesOf(runs, among);
  const chosen = statuses.filter((each) => !status || each.status === status);
  const count = chosen.reduce((sum, each) => sum + each.runs, 0);
  const page = pageOf(query);
  const found = count > 0 ? await runs.list({ ...among, status }, page) : [];
  return { ...listOf(found, count, page), statuses };
}

const OPEN_ORDERS: Record<RunPage["order"], (run: RunSummary) => number> = {
  cost: (run) => run.cost,
  startedAt: (run) => run.startedAt,
  // The earlier an open run started, the longer it has gone on.
  durationMs: (run) => -run.startedAt,
  steps: (run) => run.modelCalls + run.toolCalls,
};

/** One page of the runs that are still going. */
export async function openRunList(store: Pick<RunStore, "openRuns">, query: URLSearchParams) {
  const page = pageOf(query);
  const { order, ascending, offset, limit } = page;
  const needed = order === "cost" && !ascending ? offset + limit : Number.MAX_SAFE_INTEGER;
  const { count, dearest } = await store.openRuns({ ...openFilter(query), ...idFilter(query) }, needed);
  const figure = OPEN_ORDERS[order];
  const sorted = dearest.toSorted((a, b) => (figure(a) - figure(b)) * (ascending ? 1 : -1));
  return listOf(sorted.slice(offset, offset + limit), count, page);
}
