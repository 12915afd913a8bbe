import { allTokens, PATHOLOGY_KINDS } from "../../../core/index.ts";
import {
  DAY_MS,
  dateOf,
  type GroupKey,
  type GroupSummary,
  type Question,
  type Totals,
} from "../questions/index.ts";
import { binnedDistribution, exactDistribution, readBins } from "./bins.ts";
import type { FigureName } from "./figures.ts";
import { tokensIn } from "./read-rows.ts";

type Bins = Extract<FigureName, `${string}_bins`>;

/** A group as Postgres gives it, with those of the figures that were asked for. */
export interface GroupRow
  extends Record<Exclude<FigureName, Bins | "ceiling" | "max_cost">, number>,
    Record<Bins, string | null> {
  /** A text for each dimension. That of `day` is the number of its period. */
  keys: string[];
  count: number;
  max_cost: number | null;
  ceiling: [startedAt: number, usd: number] | null;
}

export function totalsOf(
  row: GroupRow,
  { by, periodMs = DAY_MS }: Pick<Question, "by" | "periodMs">,
): Totals {
  const key: GroupKey = {};
  for (const [index, dimension] of by.entries()) {
    const name = row.keys[index] as string;
    key[dimension] = dimension === "day" ? dateOf(Number(name) * periodMs) : name;
  }
  return {
    key,
    runs: row.runs,
    unknownCostRuns: row.unknown_cost_runs,
    spend: row.cost,
    estimatedCost: row.estimated_cost,
    unpricedCalls: row.unpriced_calls,
    unpricedTokens: row.unpriced_tokens,
    looseCalls: row.loose_calls,
    atStake: row.at_stake,
    firstAt: row.first_at,
    lastAt: row.last_at,
  };
}

export function groupOf(
  row: GroupRow,
  question: Pick<Question, "by" | "periodMs">,
  exact: boolean,
): GroupSummary {
  const distribution = (name: Bins, most = Infinity) =>
    exact
      ? exactDistribution(row[name])
      : binnedDistribution(row[name], { whole: name !== "duration_bins", most });
  const spread = (name: Bins, total: number) => ({ ...distribution(name).spread, total });
  const { spread: cost, band, histogram } = distribution("cost_bins", row.max_cost ?? 0);
  const pathologies: GroupSummary["pathologies"] = {};
  for (const [bits, runs] of readBins(row.pathology_bins)) {
    for (const [bit, kind] of PATHOLOGY_KINDS.entries())
      if (bits & (1 << bit)) pathologies[kind] = (pathologies[kind] ?? 0) + runs;
  }
  return {
    ...totalsOf(row, question),
    cost: { ...cost, total: row.cost },
    ceiling: row.ceiling?.[1] ?? null,
    refusedRuns: row.refused_runs,
    pathologies,
    band,
    histogram,
    spreads: () => ({
      tokens: spread("token_bins", allTokens(tokensIn(row))),
      durationMs: spread("duration_bins", row.duration_ms),
      steps: spread("step_bins", row.steps),
      fanOut: spread("fan_out_bins", row.fan_out),
    }),
    tokensByClass: () => tokensIn(row),
  };
}
