export { type Comparison, compareRuns, USUAL_STANDARD } from "./compare/compare.ts";
export type { Interval } from "./compare/intervals.ts";
export { type Judgement, METRICS, type Metric } from "./compare/judge.ts";
export { readSide } from "./compare/side.ts";
export { METRIC_TITLES } from "./compare/titles.ts";
export { Replayer, type TouchedRun } from "./replay/replayer.ts";
export type { ReplayTotals } from "./replay/totals.ts";
export { suggestFromSample } from "./suggest/sample.ts";
export { type ClassSuggestion, ceilingValue } from "./suggest/suggest.ts";

/** Loaded when asked for, since its YAML library is some seventy files. */
export const loadPolicyWriter = () => import("./suggest/policy-text.ts");
