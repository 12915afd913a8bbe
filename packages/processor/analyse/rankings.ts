import type { Filter, GroupSummary, Label, Runs } from "../store/index.ts";

export async function countRuns(runs: Runs, filter: Filter): Promise<number> {
  const [all] = (await runs.totals(filter, { by: [] })).groups;
  return all?.runs ?? 0;
}

/** All the runs that pass a filter, as one group; undefined if there are none. */
export async function summaryOf(
  runs: Runs,
  filter: Filter,
  spreads = false,
): Promise<GroupSummary | undefined> {
  const [all] = (await runs.summarise(filter, { by: [], spreads })).groups;
  return all;
}

/** What a filter can be set to: the `limit` values of a label that have the most runs. */
export async function commonestValues(
  runs: Runs,
  filter: Filter,
  { label, limit }: { label: Label; limit: number },
): Promise<{ value: string; runs: number }[]> {
  const { groups } = await runs.totals(filter, { by: [label], order: "runs", limit });
  return Array.from(groups, (group) => ({ value: group.key[label] as string, runs: group.runs }));
}
