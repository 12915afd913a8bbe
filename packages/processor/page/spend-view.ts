import { asCsv, missingBefore, orderFor, overviewOf, readDimensions, reportOf } from "../report/index.ts";
import { type Dimension, dayStart, type Filter, type GroupKey, type Runs } from "../store/index.ts";
import type { Answer } from "./answer.ts";
import { spendOf } from "./group-spend.ts";
import { periodBefore, periodName } from "./period.ts";
import { labelFilter, parameter, rowLimit } from "./query.ts";

/** A row's subtotal and its earlier spend are looked up among this many of the dearest groups. */
const LOOKED_UP = 10_000;
const NAME_IN_FILE = 24;
/** Without it Excel reads the file in the machine's own code page. */
const BYTE_ORDER_MARK = "\ufeff";

export type SpendView = Awaited<ReturnType<typeof spendView>>;

const dimensionsOf = (query: URLSearchParams) =>
  parameter(query, "by", readDimensions) ?? ["tenant" as const];

export async function spendView(runs: Runs, filter: Filter, query: URLSearchParams) {
  const now = Date.now();
  const by = dimensionsOf(query);
  const before = periodBefore(filter, now);
  // A period of which retention has deleted a part would make any spend look like a rise.
  const earlier = before && missingBefore(runs, before) === undefined ? { ...filter, ...before } : undefined;

  async function rowsBy(dimensions: Dimension[], limit: number) {
    const found = await runs.totals(filter, { by: dimensions, order: orderFor(dimensions), limit });
    const rows = Array.from(found.groups, spendOf);
    const spent =
      earlier && !dimensions.includes("day") ? await spendBy(runs, earlier, dimensions) : undefined;
    return { count: found.count, rows: rows.map((row) => ({ ...row, before: spent?.(row.key) })) };
  }
  const { count, rows } = await rowsBy(by, rowLimit(query));
  const [outer, inner] = by;
  const shown = new Set(rows.map(({ key }) => outer && key[outer]));
  const subtotals =
    outer && inner ? (await rowsBy([outer], LOOKED_UP)).rows.filter(({ key }) => shown.has(key[outer])) : [];
  return {
    ...(await overviewOf(runs, filter)),
    ...(await daysOf(runs, filter, now)),
    before: earlier && {
      firstDay: dayStart(earlier.since),
      lastDay: dayStart(earlier.until - 1),
      cost: (await spendBy(runs, earlier, []))({}) ?? 0,
    },
    by,
    count,
    groups: rows,
    subtotals,
    csvName: csvName(by, periodName(filter, now), query),
  };
}

export async function spendCsv(runs: Runs, filter: Filter, query: URLSearchParams): Promise<Answer> {
  const report = await reportOf(runs, filter, { by: dimensionsOf(query), limit: Infinity });
  return { status: 200, type: "text/csv", body: [BYTE_ORDER_MARK, ...asCsv(report)].join("") };
}

/** Gives what a group spent, or undefined where that is not known. */
async function spendBy(runs: Runs, filter: Filter, by: Dimension[]) {
  const { count, groups } = await runs.totals(filter, { by, limit: LOOKED_UP });
  const spends = new Map(Array.from(groups, ({ key, spend }) => [JSON.stringify(key), spend]));
  return (key: GroupKey) => spends.get(JSON.stringify(key)) ?? (count > LOOKED_UP ? undefined : 0);
}

/** The days with runs, and the period's own first and last day, as far as they are kept and have come. */
async function daysOf(runs: Runs, filter: Filter, now: number) {
  const { groups } = await runs.totals(filter, { by: ["day"], order: "day" });
  const days = Array.from(groups, ({ firstAt, runs, spend, estimatedCost }) => ({
    at: dayStart(firstAt),
    runs,
    cost: spend,
    estimatedCost,
  }));
  const start = filter.since === undefined ? now : (missingBefore(runs, filter) ?? filter.since);
  const end = Math.min(now, (filter.until ?? Infinity) - 1);
  return {
    days,
    firstDay: dayStart(Math.min(start, days[0]?.at ?? start)),
    lastDay: dayStart(Math.max(end, days.at(-1)?.at ?? end)),
  };
}

function csvName(by: Dimension[], period: string, query: URLSearchParams): string {
  const plain = (name = "") => name.slice(0, NAME_IN_FILE).replace(/[^\p{L}\p{N}.]+/gu, "-") || "none";
  const filters = Object.entries(labelFilter(query)).map(([label, name]) => `${label}-${plain(name)}`);
  return `${[`spend-by-${by.join("-")}`, period, ...filters].join("_")}.csv`;
}
