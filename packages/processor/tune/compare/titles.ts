import type { Metric } from "./judge.ts";

/** Apart from the statistics, since the page bundles it. */
export const METRIC_TITLES: Record<Metric, string> = {
  successRate: "Success rate",
  costPerSuccess: "Cost per success",
  mean: "Mean cost",
  p50: "Median cost",
  p95: "p95 cost",
  p99: "Tail cost (p99)",
};
