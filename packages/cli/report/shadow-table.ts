import { formatCount, formatPercent, formatUsd } from "../../core/index.ts";
import { type GroupSummary, nameOf, type Report, titleOf } from "../../processor/index.ts";
import { figures, table, words } from "../terminal/index.ts";

/** What shadow mode found in these groups, as a paragraph; none if it found nothing. */
export function shadowTable({ by, shadow }: Report, groups: GroupSummary[]): string[] {
  const rows = groups.flatMap((group) =>
    (shadow.of(group.key)?.causes ?? []).map(({ outcome, cause, runs, atStake }) => [
      ...[nameOf(group), outcome, cause],
      ...[formatCount(runs), formatPercent(runs / group.runs), formatUsd(atStake)],
    ]),
  );
  if (rows.length === 0) return [];
  const columns = [
    ...words(by.map(titleOf).join(", ").toUpperCase(), "WOULD BE", "BY"),
    ...figures("RUNS", "SHARE", "AT STAKE"),
  ];
  return [
    `In shadow mode:\n${table(columns, rows)}` +
      "At stake is what those runs spent from the first step that would have been changed or refused.\n",
  ];
}
