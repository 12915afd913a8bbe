import type { Totals } from "../store/index.ts";

/** A group's sums as the page's tables take them. */
export const spendOf = ({ key, runs, unknownCostRuns, spend, estimatedCost, unpricedCalls }: Totals) => ({
  key,
  runs,
  unknownCostRuns,
  cost: { total: spend },
  estimatedCost,
  unpricedCalls,
});
