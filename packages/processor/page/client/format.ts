// These are not imported through the packages' indexes, which would bring all of their code into the bundle.

import { formatCount } from "../../../core/figures.ts";
import type { RunSummary } from "../../../core/index.ts";
import { formatUsd, type Nanos } from "../../../core/money.ts";
import { DAY_MS } from "../../store/questions/calendar.ts";

export { counted, formatCount, formatPercent, formatRatio } from "../../../core/figures.ts";
export { DAY_MS, dateOf as formatDate } from "../../store/questions/calendar.ts";

export const formatMoney = (cost: Nanos): string => formatUsd(cost).replace(/\B(?=(\d{3})+\.)/g, ",");

/** For an axis: `$10`, not `$10.00`. */
export const formatMoneyTick = (cost: Nanos): string => formatMoney(cost).replace(/\.00$/, "");

export function formatSpan(ms: number): string {
  if (ms < 999.5) return `${formatCount(ms)} ms`;
  if (ms < 120_000) return `${formatCount(ms / 1000)} s`;
  if (ms < 7_200_000) return `${formatCount(ms / 60_000)} min`;
  return ms < 2 * DAY_MS ? `${formatCount(ms / 3_600_000)} h` : `${formatCount(ms / DAY_MS)} days`;
}

/** An open run's time goes on while it waits, though no span shows that. */
export const formatRunTime = ({
  status,
  startedAt,
  durationMs,
}: Pick<RunSummary, "status" | "startedAt" | "durationMs">) =>
  formatSpan(status === "open" ? Math.max(durationMs, Date.now() - startedAt) : durationMs);

/** Time since a run began, exact enough to tell its steps apart: `750 ms`, `12.5 s`, `2:05`, `1:02:05`. */
export function formatElapsed(ms: number): string {
  if (ms < 1000) return `${formatCount(ms)} ms`;
  if (ms < 60_000) return `${Number((ms / 1000).toFixed(2))} s`;
  const hours = Math.floor(ms / 3_600_000);
  const rest = new Date(ms).toISOString().slice(14, 19);
  return hours > 0 ? `${hours}:${rest}` : rest.replace(/^0/, "");
}

/** In UTC, as the days of the spend view and of `report` are. */
export const formatTime = (at: number): string => new Date(at).toISOString().slice(0, 19).replace("T", " ");

/** `retry_storm` becomes `Retry storm`. */
export const inWords = (name: string): string =>
  name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());

/** For a name inside a sentence or on a canvas, where the style sheet cannot cut it. */
export const shorten = (name: string, length = 60): string =>
  name.length > length ? `${name.slice(0, length - 1)}…` : name;

export const orNone = (name: string | undefined): string => name || "(none)";

/** A share as a length in CSS or SVG. */
export const cssPercent = (share: number): string => `${(100 * share).toFixed(2)}%`;

export const formatCost = (run: { cost: number; costUnknown?: boolean | undefined }): string =>
  run.costUnknown ? "unknown" : formatMoney(run.cost);

interface Group {
  runs: number;
  unknownCostRuns: number;
  cost: { total: number };
}

/** A group in which no run's cost is known has no percentiles. */
export const formatPercentile = (group: Group, cost: number): string =>
  group.runs > group.unknownCostRuns ? formatMoney(cost) : "unknown";

export const formatSpend = (group: Group): string =>
  group.cost.total > 0 ? formatMoney(group.cost.total) : formatPercentile(group, 0);
