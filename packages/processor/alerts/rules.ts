import {
  formatCount,
  formatDuration,
  formatPercent,
  formatRatio,
  formatUsd,
  toUsd,
} from "../../core/index.ts";
import {
  aroundMedian,
  commonestValues,
  compareShapes,
  explain,
  tailAgainstMedian,
} from "../analyse/index.ts";
import type { Filter, GroupSummary, Runs } from "../store/index.ts";
import type { AlertKind, OpenRun } from "./alert.ts";
import type { ClassWindow } from "./class-windows.ts";

const EXAMPLES = 3;
const HOUR_MS = 3_600_000;
const NOW_AND_BEFORE = { dear: "now", usual: "before" };

export interface Reading {
  value: number;
  /** How many runs it rests on, to be held against the minimum. */
  runs: number;
  /** Reads runs' steps, so it is called only when the alert fires. */
  describe(runs: Runs): Promise<{ summary: string; explanation: string[]; examples: OpenRun[] }>;
}

/** Each gives nothing when there is nothing to read, as when a median is zero. */
export const RULES: Record<AlertKind, (window: ClassWindow) => Reading | undefined> = {
  tail_ratio({ current, settings }) {
    if (!current?.all.cost.ratio) return undefined;
    const { filter, all } = current;
    const { p50, p99, ratio } = current.all.cost;
    return {
      value: ratio,
      runs: ofKnownCost(all),
      describe: async (runs) => ({
        summary: `the tail costs ${formatRatio(ratio)} the median (p99 ${formatUsd(p99)}, median ${formatUsd(p50)}) ${over(all, settings)}`,
        explanation: explain(await tailAgainstMedian(runs, filter, all)),
        examples: await runs.dearest(filter, EXAMPLES),
      }),
    };
  },

  median_shift({ current, earlier, settings }) {
    if (!current || !earlier?.all.cost.p50) return undefined;
    const [from, to] = [earlier.all.cost.p50, current.all.cost.p50];
    return {
      value: to / from,
      runs: Math.min(ofKnownCost(current.all), ofKnownCost(earlier.all)),
      async describe(runs) {
        const dear = aroundMedian(current.filter, current.all);
        const usual = aroundMedian(earlier.filter, earlier.all);
        return {
          summary: `the median cost rose ${formatRatio(to / from)}, from ${formatUsd(from)} to ${formatUsd(to)}, ${over(current.all, settings)}`,
          explanation: explain(await compareShapes(runs, { dear, usual }), NOW_AND_BEFORE),
          examples: await runs.dearest(dear.filter, EXAMPLES),
        };
      },
    };
  },

  refusal_rate({ current, settings }) {
    if (!current) return undefined;
    const { filter, all } = current;
    const rate = all.refusedRuns / all.runs;
    return {
      value: rate,
      runs: all.runs,
      async describe(runs) {
        const dear = { filter: { ...filter, refused: true }, runs: all.refusedRuns };
        const usual = { filter: { ...filter, refused: false }, runs: all.runs - all.refusedRuns };
        const ceilings = await commonestValues(runs, dear.filter, { label: "exceeded", limit: EXAMPLES });
        const where = { dear: "when refused", usual: "otherwise" };
        return {
          summary: `${formatPercent(rate)} of runs were refused a step, ${over(all, settings)}`,
          explanation: [
            ...ceilings
              .filter(({ value }) => value)
              .map(({ value, runs }) => `stopped by the \`${value}\` ceiling: ${runs} of ${dear.runs}`),
            ...(usual.runs > 0 ? explain(await compareShapes(runs, { dear, usual }), where) : []),
          ],
          examples: await runs.dearest(dear.filter, EXAMPLES),
        };
      },
    };
  },

  spend_per_hour({ current, earlier, settings }) {
    if (!current) return undefined;
    const { filter, all } = current;
    const rate = (all.spend * HOUR_MS) / settings.windowMs;
    return {
      value: toUsd(rate),
      runs: all.runs,
      async describe(runs) {
        const sets = earlier && { dear: setOf(current), usual: setOf(earlier) };
        const changes = sets ? explain(await compareShapes(runs, sets), NOW_AND_BEFORE) : [];
        return {
          summary: `spend is ${formatUsd(rate)} an hour, ${over(all, settings)}`,
          explanation: [
            `${formatUsd(all.spend)} in all, ${formatUsd(all.spend / all.runs)} a run`,
            ...(changes.length > 0 ? changes : explain(await tailAgainstMedian(runs, filter, all))),
          ],
          examples: await runs.dearest(filter, EXAMPLES),
        };
      },
    };
  },

  open_run_spend({ open }) {
    const examples = open.toSorted((a, b) => b.cost - a.cost).slice(0, EXAMPLES);
    const [dearest] = examples;
    if (!dearest) return undefined;
    return {
      value: toUsd(dearest.cost),
      runs: Infinity,
      describe: async () => ({
        summary: `a run that is still open has spent ${formatUsd(dearest.cost)}`,
        explanation: (dearest.pathologies ?? []).slice(0, EXAMPLES).map((finding) => finding.message),
        examples,
      }),
    };
  },
};

const ofKnownCost = ({ runs, unknownCostRuns }: GroupSummary) => runs - unknownCostRuns;

const setOf = ({ filter, all }: { filter: Filter; all: GroupSummary }) => ({ filter, runs: all.runs });

const over = ({ runs }: GroupSummary, { windowMs }: ClassWindow["settings"]) =>
  `over ${formatCount(runs)} runs in the last ${formatDuration(windowMs)}`;
