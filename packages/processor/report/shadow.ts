import type { Nanos, ShadowFinding } from "../../core/index.ts";
import {
  type Dimension,
  dateOf,
  dividesRuns,
  type Filter,
  type GroupKey,
  type Runs,
  type ShareDimension,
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

const keepsRunsWhole = (by: Dimension[]): by is Exclude<Dimension, ShareDimension>[] => !by.some(dividesRuns);

/** Reads only the runs that have a finding. That belongs to a whole run, so groups of models or providers have none. */
export async function shadowGroups(runs: Runs, filter: Filter, by: Dimension[]): Promise<ShadowGroups> {
  const groups = new Map<string, ShadowTotals>();
  const idOf = (key: GroupKey) => JSON.stringify(by.map((dimension) => key[dimension]));
  if (keepsRunsWhole(by)) {
    for await (const page of runs.summaries({ ...filter, shadowed: true })) {
      for (const run of page) {
        const key = Object.fromEntries(
          by.map((name) => [name, name === "day" ? dateOf(run.startedAt) : run[name]]),
        );
        const id = idOf(key);
        const totals = groups.get(id) ?? { key, degraded: 0, stopped: 0, atStake: 0, causes: [] };
        groups.set(id, totals);
        count(totals, run.shadow as ShadowFinding);
      }
    }
  }
  for (const { causes } of groups.values()) causes.sort(dearestFirst);
  return { all: [...groups.values()].sort(dearestFirst), of: (key) => groups.get(idOf(key)) };
}

function count(totals: ShadowTotals, { outcome, cause, atStake }: ShadowFinding): void {
  totals[outcome]++;
  totals.atStake += atStake;
  const alike = totals.causes.find((each) => each.outcome === outcome && each.cause === cause);
  if (!alike) return void totals.causes.push({ outcome, cause, atStake, runs: 1 });
  alike.runs++;
  alike.atStake += atStake;
}
