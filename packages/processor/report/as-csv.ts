import { toUsd } from "../../core/index.ts";
import { type Dimension, type Filter, type GroupSummary, LABELS } from "../store/index.ts";
import { csvLine } from "./csv.ts";
import { titleOf } from "./dimensions.ts";
import { writeEnd, writeTime } from "./read-time.ts";
import { hasKnownCost, type Report } from "./report.ts";

const percentile = (name: "p50" | "p95" | "p99" | "max") => (group: GroupSummary) =>
  hasKnownCost(group) ? toUsd(group.cost[name]) : null;

const FIGURES: Record<string, (group: GroupSummary) => number | null> = {
  runs: ({ runs }) => runs,
  total_usd: ({ cost }) => toUsd(cost.total),
  measured_usd: ({ cost, estimatedCost }) => toUsd(cost.total - estimatedCost),
  estimated_usd: ({ estimatedCost }) => toUsd(estimatedCost),
  unpriced_calls: ({ unpricedCalls }) => unpricedCalls,
  unpriced_tokens: ({ unpricedTokens }) => unpricedTokens,
  loose_calls: ({ looseCalls }) => looseCalls,
  p50_usd: percentile("p50"),
  p95_usd: percentile("p95"),
  p99_usd: percentile("p99"),
  max_usd: percentile("max"),
  tail_ratio: ({ cost }) => cost.ratio,
  refusal_rate: ({ refusedRuns, runs }) => refusedRuns / runs,
  input_tokens: (group) => group.tokensByClass().input,
  cache_read_tokens: (group) => group.tokensByClass().cacheRead,
  cache_write_tokens: (group) => group.tokensByClass().cacheWrite,
  output_tokens: (group) => group.tokensByClass().output,
  reasoning_tokens: (group) => group.tokensByClass().reasoning,
};

const headingOf = (dimension: Dimension) => titleOf(dimension).replace("-", "_");

/**
 * The period and the filters, by the headings of their columns. Every row repeats them, since a line above the headings
 * would trip up a script or a pivot table, and rows pasted from several files stay apart.
 */
function scopeOf(filter: Filter): [heading: string, value: string][] {
  const clock = filter.clock === "endedAt" ? "ended_" : "";
  const scope: [string, string][] = [];
  if (filter.since !== undefined) scope.push([`${clock}since`, writeTime(filter.since)]);
  if (filter.until !== undefined) scope.push([`${clock}through`, writeEnd(filter.until)]);
  for (const label of LABELS) {
    const name = filter[label];
    if (name !== undefined) scope.push([`filter_${headingOf(label)}`, name]);
  }
  return scope;
}

/** The columns after `price_version` are there only when they have something to say. */
export function* asCsv(report: Report): Iterable<string> {
  const { by, filter, groups, priceVersions, unknownCostRuns, keptFrom, shadow } = report;
  const columns: Record<string, (group: GroupSummary) => string | number | null> = {
    ...FIGURES,
    price_version: () => priceVersions.join(" | "),
  };
  if (unknownCostRuns > 0) columns.unknown_cost_runs = (group) => group.unknownCostRuns;
  if (keptFrom !== undefined) columns.runs_deleted_before = () => new Date(keptFrom).toISOString();
  if (shadow.all.length > 0) {
    columns.shadow_degraded_runs = ({ key }) => shadow.of(key)?.degraded ?? 0;
    columns.shadow_stopped_runs = ({ key }) => shadow.of(key)?.stopped ?? 0;
    columns.shadow_at_stake_usd = ({ key }) => toUsd(shadow.of(key)?.atStake ?? 0);
    columns.shadow_causes = ({ key }) =>
      (shadow.of(key)?.causes ?? [])
        .map(({ outcome, cause, runs }) => `${outcome} by ${cause}: ${runs}`)
        .join(" | ");
  }
  for (const [heading, value] of scopeOf(filter)) columns[heading] = () => value;
  yield csvLine([...by.map(headingOf), ...Object.keys(columns)]);
  const cells = Object.values(columns);
  for (const group of groups)
    yield csvLine([...Object.values(group.key), ...cells.map((cell) => cell(group))]);
}
