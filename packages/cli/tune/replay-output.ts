import { counted, formatCount, formatKept, formatPercent, formatUsd, toUsd } from "../../core/index.ts";
import type { Replayer, ReplayTotals, TouchedRun } from "../../processor/index.ts";
import { figures, notesText, table, words } from "../terminal/index.ts";

const savedBy = (run: TouchedRun) => run.recordedCost - run.cost;
const bySaving = (replayer: Replayer) => replayer.touched.sort((a, b) => savedBy(b) - savedBy(a));
const byCost = (replayer: Replayer) =>
  [...replayer.classes].sort(([, a], [, b]) => b.recordedCost - a.recordedCost);

export const totalsJson = (totals: ReplayTotals) => ({
  runs: totals.runs,
  recordedUsd: toUsd(totals.recordedCost),
  replayedUsd: toUsd(totals.cost),
  savedUsd: toUsd(totals.saved),
  savedShare: totals.savedShare,
  ...totals.verdicts,
  successes: { runs: totals.successes, ...totals.successVerdicts, keptShare: totals.successesKept ?? null },
  unknownSuccess: totals.unknownSuccess,
});

export const replayJson = (replayer: Replayer, policy: string) => ({
  policy,
  total: totalsJson(replayer.total),
  classes: byCost(replayer).map(([taskClass, totals]) => ({ taskClass, ...totalsJson(totals) })),
  notes: replayer.notes(),
  runs: bySaving(replayer).map((run) => ({
    traceId: run.traceId,
    spanId: run.spanId,
    taskClass: run.taskClass,
    verdict: run.verdict,
    status: run.status,
    reasons: run.reasons,
    exceeded: run.exceeded || undefined,
    succeeded: run.succeeded ?? null,
    recordedUsd: toUsd(run.recordedCost),
    replayedUsd: toUsd(run.cost),
    waitedMs: Math.round(run.waitedMs),
  })),
});

export function replayText(replayer: Replayer, limit: number): string {
  return [
    headline(replayer.total),
    classTable(replayer),
    runTable(replayer, limit),
    notesText(replayer.notes()),
  ]
    .filter(Boolean)
    .join("\n");
}

function headline(total: ReplayTotals): string {
  const { runs, verdicts, successes, successVerdicts, successesKept, saved, recordedCost } = total;
  const money =
    saved < 0
      ? `added ${formatUsd(-saved)} to ${formatUsd(recordedCost)}`
      : `saved ${formatUsd(saved)} of ${formatUsd(recordedCost)} (${formatPercent(total.savedShare)})`;
  const lines = [
    `The policy would have ${money}.`,
    `Of ${counted(runs, "run")} it would have cut ${formatCount(verdicts.cut)} and degraded ${formatCount(verdicts.degraded)}.`,
  ];
  if (successesKept !== undefined) {
    lines.push(
      `Of the ${formatCount(successes)} that had succeeded it would have cut ${formatCount(successVerdicts.cut)} and ` +
        `degraded ${formatCount(successVerdicts.degraded)}, so ${formatKept(successesKept)} get to their end.`,
    );
  }
  return `${lines.join("\n")}\n`;
}

const classTable = (replayer: Replayer) =>
  table(
    [...words("CLASS"), ...figures("RUNS", "SPENT", "SAVED", "CUT", "DEGRADED", "SUCCESSES CUT")],
    byCost(replayer).map(([taskClass, totals]) => [
      taskClass,
      formatCount(totals.runs),
      formatUsd(totals.recordedCost),
      formatUsd(totals.saved),
      formatCount(totals.verdicts.cut),
      formatCount(totals.verdicts.degraded),
      totals.successes === 0 && totals.unknownSuccess > 0
        ? "unknown"
        : `${formatCount(totals.successVerdicts.cut)} of ${formatCount(totals.successes)}`,
    ]),
  );

function runTable(replayer: Replayer, limit: number): string {
  const runs = bySaving(replayer);
  if (runs.length === 0 || limit === 0) return "";
  const rows = runs
    .slice(0, limit)
    .map((run) => [
      run.traceId,
      run.taskClass,
      formatUsd(run.recordedCost),
      formatUsd(run.cost),
      run.succeeded === undefined ? "unknown" : run.succeeded ? "yes" : "no",
      `${run.verdict}: ${run.exceeded || run.reasons.join(", ")}`,
    ]);
  const columns = [
    ...words("TRACE", "CLASS"),
    ...figures("SPENT", "REPLAYED"),
    ...words("SUCCEEDED", "VERDICT"),
  ];
  const more =
    runs.length > limit ? `And ${formatCount(runs.length - limit)} more: use --limit or --json.\n` : "";
  return table(columns, rows) + more;
}
