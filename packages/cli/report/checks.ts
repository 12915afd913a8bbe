import { formatCount, formatRatio, formatUsd, type Nanos, printable } from "../../core/index.ts";
import { nameOf, type Report } from "../../processor/index.ts";

export interface Bounds {
  maxRatio?: number;
  maxP99?: Nanos;
  maxTotal?: Nanos;
}

const MAX_LISTED = 20;

/** Why the runs fail the bounds that were given. Every group is checked, whatever the limit on rows. */
export async function failures(report: Report, { maxRatio, maxP99, maxTotal }: Bounds): Promise<string[]> {
  if ((maxRatio ?? maxP99 ?? maxTotal) === undefined) return [];
  if (report.runs === 0) return ["There are no runs to check."];
  const found = [];
  if (report.unpricedCalls > 0) {
    found.push(`Costs cannot be checked while calls have no price (${formatCount(report.unpricedCalls)}).`);
  }
  if (report.unknownCostRuns > 0) {
    found.push(
      `Costs cannot be checked while runs have an unknown cost (${formatCount(report.unknownCostRuns)}).`,
    );
  }
  if (report.cost > (maxTotal ?? Infinity)) {
    found.push(`The total, ${formatUsd(report.cost)}, is over --max-total ${formatUsd(maxTotal ?? 0)}.`);
  }
  if ((maxRatio ?? maxP99) === undefined) return found;
  for (const group of (await report.source.summarise(report.filter, { by: report.by })).groups) {
    const { ratio, p99 } = group.cost;
    if (ratio !== null && ratio > (maxRatio ?? Infinity)) {
      found.push(
        `${printable(nameOf(group))}: the ratio, ${formatRatio(ratio)}, is over --max-ratio ${maxRatio}.`,
      );
    }
    if (p99 > (maxP99 ?? Infinity)) {
      found.push(
        `${printable(nameOf(group))}: p99, ${formatUsd(p99)}, is over --max-p99 ${formatUsd(maxP99 ?? 0)}.`,
      );
    }
    if (found.length >= MAX_LISTED) break;
  }
  return found;
}
