import type { Nanos, PriceBook } from "../../core/index.ts";
import { countRuns } from "../analyse/index.ts";
import type { Filter, RunStore } from "../store/index.ts";
import { repriceRun } from "./reprice-run.ts";

export interface Repricing {
  runs: number;
  /** The runs whose steps retention has deleted, which stay as they are. */
  withoutSteps: number;
  changed: number;
  /** What the changed runs cost. */
  before: Nanos;
  after: Nanos;
  unpricedCalls: number;
}

/** Prices stored runs again. With `dryRun`, it only says what that would change. */
export async function reprice(
  store: RunStore,
  filter: Filter,
  { prices, dryRun, onRun }: { prices: PriceBook; dryRun: boolean; onRun(runs: number): void },
): Promise<Repricing> {
  const tally = { runs: 0, changed: 0, before: 0, after: 0, unpricedCalls: 0 };
  const all = await store.read((runs) => countRuns(runs, filter));
  await store.reprice({ ...filter, stepsKept: true }, (run) => {
    const repriced = repriceRun(run, prices);
    onRun(++tally.runs);
    tally.unpricedCalls += (repriced ?? run).unpricedCalls;
    if (!repriced) return undefined;
    tally.changed++;
    tally.before += run.cost;
    tally.after += repriced.cost;
    return dryRun ? undefined : repriced;
  });
  return { ...tally, withoutSteps: Math.max(0, all - tally.runs) };
}
