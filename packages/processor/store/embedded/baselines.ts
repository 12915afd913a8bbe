import { type Baseline, MIN_BASELINE_RUNS } from "../../../core/index.ts";
import { finiteOf, percentile } from "../questions/index.ts";
import type { NumberColumn } from "./columns.ts";
import { groupBy } from "./group-by.ts";
import type { Selection } from "./selection.ts";
import type { Store } from "./store.ts";

/** Baselines come from this many of the newest runs, of all classes together. */
const RECENT_RUNS = 20_000;
const MAX_CLASSES = 10_000;
/** Baselines are refreshed when the store has grown by a quarter; from this size on, when it has doubled. */
const YOUNG_RUNS = 1000;
/** With new runs, they are refreshed after this long or this many in any case. */
const MAX_AGE_MS = 10_000;
const MAX_RUNS_BETWEEN = 100_000;

/** The medians of each task class that has enough runs in `selection`. */
export function baselinesOf(selection: Selection): Map<string, Baseline> {
  const { grouping, keyOf } = groupBy(selection, { by: ["taskClass"] });
  const medianOf = (name: NumberColumn) => {
    const column = selection.numbers(name);
    // A run with no model call has no input per call.
    return (group: number) => percentile(finiteOf(grouping.valuesOf(column, group)), 0.5);
  };
  const steps = medianOf("steps");
  const inputPerCall = medianOf("inputPerCall");
  const fanOut = medianOf("fanOut");
  const workers = medianOf("workers");

  const baselines = new Map<string, Baseline>();
  for (let group = 0; group < grouping.count; group++) {
    // Leaving these out keeps endless one-off names from filling memory.
    if (grouping.sizeOf(group) < MIN_BASELINE_RUNS) continue;
    baselines.set(keyOf(group).taskClass as string, {
      runs: grouping.sizeOf(group),
      steps: steps(group),
      inputPerCall: inputPerCall(group),
      fanOut: fanOut(group),
      workers: workers(group),
    });
  }
  return baselines;
}

/**
 * Looks up a class's baseline over the store's recent runs. They are worked out again as the store grows:
 * often while it is young, and then so seldom that a run's share of the cost is negligible. With `urgent`, a class
 * that has none is looked for at once.
 */
export function createBaselines(store: Store): (taskClass: string, urgent?: boolean) => Baseline | undefined {
  const known = new Map<string, Baseline>();
  let last = { added: 0, at: 0 };
  return (taskClass, urgent = false) => {
    const fresh = store.added - last.added;
    const due = last.added < YOUNG_RUNS ? last.added / 4 : Math.min(last.added, MAX_RUNS_BETWEEN);
    const missed = urgent && !known.has(taskClass);
    if (fresh > due || (fresh > 0 && (missed || Date.now() - last.at > MAX_AGE_MS))) {
      last = { added: store.added, at: Date.now() };
      // A quiet class keeps its last baseline when busy ones crowd it out of the recent runs.
      if (known.size > MAX_CLASSES) known.clear();
      for (const [name, baseline] of baselinesOf(store.from(store.added - RECENT_RUNS)))
        known.set(name, baseline);
    }
    return known.get(taskClass);
  };
}
