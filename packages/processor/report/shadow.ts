import type { Nanos, ShadowFinding } from "../../core/index.ts";
import {
  type Dimension,
  dividesRuns,
  type Filter,
  type GroupKey,
  type Runs,
  readShadowLabel,
} from "../store/index.ts";

/** What shadow mode found in one group of runs. */
export interface ShadowTotals {
  key: GroupKey;
  degraded: number;
  stopped: number;
  atStake: Nanos;
  /** The most money at stake first. */
  causes: (ShadowFinding & { runs: number })[];
}

/** Only the groups that have a finding. */
export interface ShadowGroups {
  /** The most money at stake first. */
  all: ShadowTotals[];
  of(key: GroupKey): ShadowTotals | undefined;
}

const dearestFirst = (a: { atStake: Nanos }, b: { atStake: Nanos }) => b.atStake - a.atStake;

/** A finding belongs to a whole run, so groups of models or providers have none. */
export async function shadowGroups(runs: Runs, filter: Filter, by: Dimension[]): Promise<ShadowGroups> {
  if (by.some(dividesRuns)) return { all: [], of: () => undefined };
  const found = await runs.totals({ ...filter, shadowed: true }, { by: [...by, "shadowFinding"] });
  const groups = new Map<string, ShadowTotals>();
  const idOf = (key: GroupKey) => JSON.stringify(by.map((dimension) => key[dimension]));
  for (const group of found.groups) {
    const { shadowFinding = "", ...key } = group.key;
    const cause = { ...readShadowLabel(shadowFinding), atStake: group.atStake, runs: group.runs };
    const totals: ShadowTotals = groups.get(idOf(key)) ?? {
      key,
      degraded: 0,
      stopped: 0,
      atStake: 0,
      causes: [],
    };
    totals[cause.outcome] += cause.runs;
    totals.atStake += cause.atStake;
    totals.causes.push(cause);
    groups.set(idOf(key), totals);
  }
  for (const { causes } of groups.values()) causes.sort(dearestFirst);
  return { all: [...groups.values()].sort(dearestFirst), of: (key) => groups.get(idOf(key)) };
}
