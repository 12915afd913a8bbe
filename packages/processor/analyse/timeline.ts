import type { Filter, Runs, Spread, Totals } from "../store/index.ts";

export interface Timeline {
  stepMs: number;
  /** In order of time, with `cost` in nanos. A step in which no run of known cost started has no point. */
  points: { at: number; runs: number; cost: Spread }[];
}

const SECONDS = [1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 86_400, 7 * 86_400];
const MAX_POINTS = 96;
/** With fewer runs in a step, its tail is only noise. */
const RUNS_PER_POINT = 20;
const MIN_POINTS = 8;

/** Median and tail over time, in round steps that suit the runs' number and their span of time. */
export async function timeline(runs: Runs, filter: Filter, all: Totals): Promise<Timeline> {
  const wanted = Math.min(MAX_POINTS, Math.max(MIN_POINTS, all.runs / RUNS_PER_POINT));
  const least = (all.lastAt - all.firstAt) / wanted / 1000;
  const stepMs = 1000 * (SECONDS.find((seconds) => seconds >= least) ?? Math.ceil(least / 86_400) * 86_400);
  const { groups } = await runs.summarise(filter, { by: ["day"], periodMs: stepMs, order: "day" });
  const points = [...groups]
    .filter((group) => group.runs > group.unknownCostRuns)
    .map(({ firstAt, runs, cost }) => ({ at: Math.floor(firstAt / stepMs) * stepMs, runs, cost }));
  return { stepMs, points };
}
