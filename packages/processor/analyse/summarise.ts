import { type Nanos, PATHOLOGY_KINDS, type PathologyKind, type Tokens } from "../../core/index.ts";
import type { NumberColumn, Selection } from "../store/index.ts";
import { type Dimension, dayOf, type GroupKey, type Groups, groupBy } from "./group-by.ts";
import { type LogHistogram, logHistogram } from "./log-histogram.ts";
import { once } from "./once.ts";
import { highest, type Spread, spreadOf } from "./percentile.ts";

/** Money is in nanos. In a group by model, cost, tokens and steps are each run's on that model. */
export interface GroupSummary {
  key: GroupKey;
  runs: number;
  cost: Spread;
  /** The part of `cost.total` that rests on an estimate. The rest was measured. */
  estimatedCost: Nanos;
  /** Calls with no known price. They are in no cost. */
  unpricedCalls: number;
  unpricedTokens: number;
  /** Calls priced as a model whose name is only similar. They count as measured. */
  looseCalls: number;
  /** The USD ceiling of the newest run that had one. */
  ceiling: Nanos | null;
  /** The share of runs that were refused a step or stopped by a ceiling. */
  refusalRate: number;
  /** How many runs show each pathology. */
  pathologies: Partial<Record<PathologyKind, number>>;
  /** These three cost several times as much as the rest, so they are worked out only when asked for. */
  histogram(binsPerDecade: number): LogHistogram;
  spreads(): Record<"tokens" | "durationMs" | "steps" | "fanOut", Spread>;
  tokensByClass(): Tokens;
}

export interface SummaryOptions {
  by: readonly Dimension[];
  /** Highest first; `spend` unless given. `day` is by date and then by spend, and its limit keeps the latest. */
  order?: "spend" | "ratio" | "day";
  limit?: number;
}

export interface Summaries {
  /** How many groups there are, whatever the limit. */
  count: number;
  /** Each is worked out when it is reached, so a million of them are never in memory together. */
  groups: Iterable<GroupSummary>;
}

const FEW = 0.05;

/** The table behind `report` and the page: `summarise(store.select({ since }), { by: ["taskClass"] })`. */
export function summarise(selection: Selection, options: SummaryOptions): Summaries {
  const { by, order = "spend", limit = Infinity } = options;
  const groups = groupBy(selection, by);
  const costs = groups.rows.numbers("cost");
  const ranked = rank(groups, costs, order, limit);

  // A table's few rows, out of a million groups, are no reason to read every run's other columns.
  const shown = ranked.reduce((runs, group) => runs + groups.grouping.sizeOf(group), 0);
  const few =
    !by.includes("model") && shown < FEW * selection.size ? groups.grouping.only(ranked) : undefined;
  const rows = few ? selection.pick(few.rows) : groups.rows;
  const { grouping } = few ?? groups;
  const column = once((name: NumberColumn) => rows.numbers(name));
  const sums = once((name: NumberColumn) => grouping.sums(rows.numbers(name)));

  const summaryOf = (ofAll: number, place: number): GroupSummary => {
    const group = few ? place : ofAll;
    const values = (name: NumberColumn) => grouping.valuesOf(column(name), group);
    const total = (name: NumberColumn) => sums(name)[group] as number;
    const cost = groups.grouping.valuesOf(costs, ofAll);
    return {
      key: groups.keyOf(ofAll),
      runs: cost.length,
      cost: spreadOf(cost),
      estimatedCost: total("estimatedCost"),
      unpricedCalls: total("unpricedCalls"),
      unpricedTokens: total("unpricedTokens"),
      looseCalls: total("looseCalls"),
      refusalRate: total("refused") / cost.length,
      get ceiling() {
        return values("ceilingUsd").findLast(Number.isFinite) ?? null;
      },
      get pathologies() {
        return countPathologies(values("pathologies"));
      },
      histogram: (binsPerDecade) => logHistogram(cost, binsPerDecade),
      spreads: () => ({
        tokens: spreadOf(values("tokens")),
        durationMs: spreadOf(values("durationMs")),
        steps: spreadOf(values("steps")),
        fanOut: spreadOf(values("fanOut")),
      }),
      tokensByClass: () => ({
        input: total("input"),
        cacheRead: total("cacheRead"),
        cacheWrite: total("cacheWrite"),
        output: total("output"),
        reasoning: total("reasoning"),
      }),
    };
  };
  return {
    count: groups.grouping.count,
    groups: {
      *[Symbol.iterator]() {
        for (const [place, group] of ranked.entries()) yield summaryOf(group, place);
      },
    },
  };
}

function rank(
  { rows, grouping }: Groups,
  costs: Float64Array,
  order: SummaryOptions["order"],
  limit: number,
) {
  const spend = grouping.sums(costs);
  if (order === "spend") return highest(spend, limit);
  if (order === "ratio") {
    const ratioOf = (total: number, group: number) =>
      grouping.sizeOf(group) === 1
        ? Math.sign(total)
        : (spreadOf(grouping.valuesOf(costs, group)).ratio ?? 0);
    return highest(spend.map(ratioOf), limit);
  }
  const startedAt = rows.numbers("startedAt");
  const days = spend.map((_, group) => dayOf(startedAt[grouping.firstRowOf(group)] as number));
  const dearest = spend.reduce((most, total) => Math.max(most, total), 0);
  const scores = days.map((day, group) => day + (spend[group] as number) / (dearest + 1) / 2);
  return highest(scores, limit).sort(
    (a, b) => (days[a] as number) - (days[b] as number) || (spend[b] as number) - (spend[a] as number),
  );
}

/** Each value has one bit for each of `PATHOLOGY_KINDS`. */
export function countPathologies(masks: Float64Array): GroupSummary["pathologies"] {
  const counts: GroupSummary["pathologies"] = {};
  for (let i = 0; i < masks.length; i++) {
    for (let mask = masks[i] as number; mask > 0; mask &= mask - 1) {
      const kind = PATHOLOGY_KINDS[31 - Math.clz32(mask & -mask)] as PathologyKind;
      counts[kind] = (counts[kind] ?? 0) + 1;
    }
  }
  return counts;
}
