import { commonestValues } from "../analyse/index.ts";
import type { Dimension, Filter, GroupSummary, Ranking, Runs, Totals } from "../store/index.ts";
import { type ShadowGroups, shadowGroups } from "./shadow.ts";

/** The sums of all the runs that a report covers. */
type Overview = Awaited<ReturnType<typeof overviewOf>>;

/** What each form of the report is made from. `groups` may be only the first of `count`. */
export interface Report extends Overview, Ranking<GroupSummary> {
  source: Runs;
  filter: Filter;
  by: Dimension[];
  shadow: ShadowGroups;
}

const MAX_PRICE_VERSIONS = 20;

export const sumsOf = (totals: Totals | undefined) => ({
  runs: totals?.runs ?? 0,
  unknownCostRuns: totals?.unknownCostRuns ?? 0,
  cost: totals?.spend ?? 0,
  estimatedCost: totals?.estimatedCost ?? 0,
  unpricedCalls: totals?.unpricedCalls ?? 0,
  unpricedTokens: totals?.unpricedTokens ?? 0,
  looseCalls: totals?.looseCalls ?? 0,
});

/** The time before which retention has deleted runs, if the filter's period starts before it. */
export const missingBefore = ({ keptFrom }: Runs, { since = -Infinity }: Filter): number | undefined =>
  keptFrom !== undefined && since < keptFrom ? keptFrom : undefined;

export async function overviewOf(runs: Runs, filter: Filter) {
  const [all] = (await runs.totals(filter, { by: [] })).groups;
  const versions = await commonestValues(runs, filter, { label: "priceVersion", limit: MAX_PRICE_VERSIONS });
  return {
    ...sumsOf(all),
    /** The most used first. */
    priceVersions: versions.map(({ value }) => value),
    keptFrom: missingBefore(runs, filter),
  };
}

export const orderFor = (by: readonly Dimension[]) => (by.includes("day") ? "day" : "spend");

export async function reportOf(
  source: Runs,
  filter: Filter,
  question: { by: Dimension[]; limit: number; spreads?: boolean },
): Promise<Report> {
  const { by } = question;
  const overview = await overviewOf(source, filter);
  return {
    source,
    filter,
    by,
    ...overview,
    shadow: await shadowGroups(source, filter, by),
    ...(await source.summarise(filter, { ...question, order: orderFor(by) })),
  };
}

export const byClassAlone = ({ by }: Report): boolean => by.length === 1 && by[0] === "taskClass";

/** A group with none has no percentiles of cost. */
export const hasKnownCost = ({ runs, unknownCostRuns }: Totals): boolean => runs > unknownCostRuns;

export const nameOf = (group: Pick<Totals, "key">): string =>
  Object.values(group.key)
    .map((value) => value || "(none)")
    .join(", ");
