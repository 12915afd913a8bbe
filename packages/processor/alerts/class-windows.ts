import type { AlertPolicy, Policy } from "../../core/index.ts";
import type { Filter, GroupSummary, Runs } from "../store/index.ts";
import type { OpenRun } from "./alert.ts";

/** A median is compared with this many windows before it, so a regression does not become normal within one. */
const EARLIER_WINDOWS = 24;

/** What alerts know of one task class at one moment. */
export interface ClassWindow {
  taskClass: string;
  settings: AlertPolicy;
  /** Of the runs that ended in the window. Absent when there are far too few to alert on. */
  current?: { filter: Filter; all: GroupSummary };
  earlier?: { filter: Filter; all: GroupSummary };
  /** Its open runs that have spent nearly enough to alert, or more. */
  open: OpenRun[];
}

/** An open alert stays open until its reading, or its count of runs, is under this share of what fires it. */
export const HOLD_SHARE = 0.8;

/** Those of the defaults, and of each class that the policy names. */
export const allSettings = (policy: Policy): AlertPolicy[] =>
  [undefined, ...policy.classNames].map((name) => policy.alertsFor(name));

/** Only the classes that could have an alert, so that endless one-off names cost little. */
export async function classWindows(
  runs: Runs,
  { policy, openRuns, now }: { policy: Policy; openRuns: Iterable<OpenRun>; now: number },
) {
  const all = allSettings(policy);
  const windows = new Map<string, ClassWindow>();
  const windowOf = (taskClass: string) => {
    const window = windows.get(taskClass) ?? { taskClass, settings: policy.alertsFor(taskClass), open: [] };
    windows.set(taskClass, window);
    return window;
  };

  const fewestRuns = HOLD_SHARE * Math.min(...all.map((settings) => settings.minRuns));
  for (const windowMs of new Set(all.map((settings) => settings.windowMs))) {
    const since = now - windowMs;
    // By the spans' own times, so that old traces that are sent today raise no alert.
    const current: Filter = { clock: "endedAt", since };
    const earlier: Filter = { clock: "endedAt", since: since - EARLIER_WINDOWS * windowMs, until: since };
    const classesIn = async (filter: Filter) =>
      [...(await runs.summarise(filter, { by: ["taskClass"], fewestRuns })).groups]
        .map((all) => ({ all, filter: { ...filter, taskClass: all.key.taskClass as string } }))
        .filter(({ filter }) => policy.alertsFor(filter.taskClass).windowMs === windowMs);
    const busy = await classesIn(current);
    for (const each of busy) windowOf(each.filter.taskClass).current = each;
    for (const each of busy.length > 0 ? await classesIn(earlier) : []) {
      const window = windows.get(each.filter.taskClass);
      if (window) window.earlier = each;
    }
  }

  for (const run of openRuns) {
    if (run.cost >= HOLD_SHARE * policy.alertsFor(run.taskClass).openRunSpend)
      windowOf(run.taskClass).open.push(run);
  }
  return windows;
}
