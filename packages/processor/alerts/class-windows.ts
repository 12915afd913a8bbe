import type { AlertPolicy, Policy } from "../../core/index.ts";
import { groupBy, once, percentile, type Spread, spreadOf, sum } from "../analyse/index.ts";
import type { Filter, NumberColumn, Store } from "../store/index.ts";
import type { OpenRun } from "./alert.ts";

/** A median is compared with this many windows before it, so a regression does not become normal within one. */
const EARLIER_WINDOWS = 24;

/** What alerts know of one task class at one moment. */
export interface ClassWindow {
  taskClass: string;
  settings: AlertPolicy;
  /** Of the runs that ended in the window. Absent when there are far too few to alert on. */
  current?: { filter: Filter; runs: number; cost: Spread; refused: number };
  earlier?: { filter: Filter; runs: number; median: number };
  /** Its open runs that have spent nearly enough to alert, or more. */
  open: OpenRun[];
}

/** An open alert stays open until its reading, or its count of runs, is under this share of what fires it. */
export const HOLD_SHARE = 0.8;

/** Those of the defaults, and of each class that the policy names. */
export const allSettings = (policy: Policy): AlertPolicy[] =>
  [undefined, ...policy.classNames].map((name) => policy.alertsFor(name));

/** Only the classes that could have an alert, so that endless one-off names cost little. */
export function classWindows(
  store: Store,
  { policy, openRuns, now }: { policy: Policy; openRuns: Iterable<OpenRun>; now: number },
) {
  const all = allSettings(policy);
  const windows = new Map<string, ClassWindow>();
  const windowOf = (taskClass: string) => {
    const window = windows.get(taskClass) ?? { taskClass, settings: policy.alertsFor(taskClass), open: [] };
    windows.set(taskClass, window);
    return window;
  };

  const fewest = HOLD_SHARE * Math.min(...all.map((settings) => settings.minRuns));
  for (const windowMs of new Set(all.map((settings) => settings.windowMs))) {
    const since = now - windowMs;
    const current: Filter = { clock: "endedAt", since };
    const earlier: Filter = { clock: "endedAt", since: since - EARLIER_WINDOWS * windowMs, until: since };
    let any = false;
    for (const { taskClass, values } of classesIn(store, current, fewest)) {
      if (policy.alertsFor(taskClass).windowMs !== windowMs) continue;
      const costs = values("cost");
      const filter = { ...current, taskClass };
      windowOf(taskClass).current = {
        filter,
        runs: costs.length,
        cost: spreadOf(costs),
        refused: sum(values("refused")),
      };
      any = true;
    }
    for (const { taskClass, values } of any ? classesIn(store, earlier, fewest) : []) {
      const window = windows.get(taskClass);
      if (window?.settings.windowMs !== windowMs) continue;
      const costs = values("cost");
      window.earlier = {
        filter: { ...earlier, taskClass },
        runs: costs.length,
        median: percentile(costs, 0.5),
      };
    }
  }

  if (all.some((settings) => settings.openRunSpend < Infinity)) {
    for (const run of openRuns) {
      if (run.cost >= HOLD_SHARE * policy.alertsFor(run.taskClass).openRunSpend)
        windowOf(run.taskClass).open.push(run);
    }
  }
  return windows;
}

function* classesIn(store: Store, filter: Filter, fewestRuns: number) {
  const { rows, grouping, keyOf } = groupBy(store.select(filter), ["taskClass"]);
  const column = once((name: NumberColumn) => rows.numbers(name));
  for (let group = 0; group < grouping.count; group++) {
    if (grouping.sizeOf(group) < fewestRuns) continue;
    const values = (name: NumberColumn) => grouping.valuesOf(column(name), group);
    yield { taskClass: keyOf(group).taskClass as string, values };
  }
}
