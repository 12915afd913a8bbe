import { randomUUID } from "node:crypto";
import type { Policy } from "../../core/index.ts";
import type { RunStore, Runs } from "../store/index.ts";
import { ALERT_KINDS, type Alert, type AlertKind, type OpenRun, thresholdOf } from "./alert.ts";
import { allSettings, type ClassWindow, classWindows, HOLD_SHARE } from "./class-windows.ts";
import { exampleOf, pageLink, runsBehind } from "./links.ts";
import { type Reading, RULES } from "./rules.ts";

/** An alert resolves once it has been clear for this long, or for a quarter of a shorter window. */
const CLEAR_FOR_MS = 5 * 60_000;
/** A flood of task classes must not become a flood of pages. The worst readings go first. */
const MAX_OPEN = 200;
const MAX_FIRED_AT_ONCE = 10;
const MAX_OPEN_RUNS = 10_000;

export interface OpenAlert {
  alert: Alert;
  clearSince?: number | undefined;
}

export interface AlertSources {
  store: Pick<RunStore, "read" | "openRuns">;
  policy: Policy;
  /** Where the processor's page is served, for links. */
  pageUrl?: string | undefined;
}

/** The alerts that are open now, given those that were, and the ones among both that fired or resolved. */
export async function evaluate(before: OpenAlert[], sources: AlertSources, now: number) {
  const { store, policy } = sources;
  const leastCost = HOLD_SHARE * Math.min(...allSettings(policy).map(({ openRunSpend }) => openRunSpend));
  const openRuns = leastCost < Infinity ? (await store.openRuns({ leastCost }, MAX_OPEN_RUNS)).dearest : [];
  return store.read((runs) => judge(before, { ...sources, runs, openRuns }, now));
}

async function judge(
  before: OpenAlert[],
  sources: AlertSources & { runs: Runs; openRuns: OpenRun[] },
  now: number,
): Promise<{ open: OpenAlert[]; changed: Alert[] }> {
  const { runs, policy, openRuns } = sources;
  const windows = await classWindows(runs, { policy, openRuns, now });
  const open: OpenAlert[] = [];
  const changed: Alert[] = [];

  for (const was of before) {
    const { kind, taskClass } = was.alert;
    const window = windows.get(taskClass) ?? { taskClass, settings: policy.alertsFor(taskClass), open: [] };
    const reading = RULES[kind](window);
    const alert = { ...was.alert, value: reading?.value ?? null };
    const clearSince = excess(kind, window, reading, HOLD_SHARE) > 0 ? undefined : (was.clearSince ?? now);
    if (
      clearSince !== undefined &&
      now - clearSince >= Math.min(CLEAR_FOR_MS, window.settings.windowMs / 4)
    ) {
      changed.push({ ...alert, status: "resolved", resolvedAt: new Date(now).toISOString() });
    } else {
      open.push({ alert, clearSince });
    }
  }

  const known = new Set(before.map(({ alert }) => `${alert.kind} ${alert.taskClass}`));
  const due = [];
  for (const window of windows.values()) {
    for (const kind of ALERT_KINDS) {
      const reading = RULES[kind](window);
      const times = excess(kind, window, reading, 1);
      if (reading && times > 0 && !known.has(`${kind} ${window.taskClass}`))
        due.push({ kind, window, reading, times });
    }
  }
  const room = Math.min(MAX_FIRED_AT_ONCE, MAX_OPEN - open.length);
  for (const { kind, window, reading } of due.sort((a, b) => b.times - a.times).slice(0, room)) {
    const { taskClass, settings } = window;
    const { summary, explanation, examples } = await reading.describe(runs);
    const firedAt = new Date(now).toISOString();
    const alert: Alert = {
      id: randomUUID(),
      kind,
      taskClass,
      status: "firing",
      firedAt,
      value: reading.value,
      threshold: thresholdOf(kind, settings),
      summary,
      explanation,
      examples: examples.map((run) => exampleOf(run, settings, sources.pageUrl)),
      url: pageLink(sources.pageUrl, runsBehind({ kind, taskClass, firedAt }, settings)),
    };
    open.push({ alert });
    changed.push(alert);
  }
  return { open, changed };
}

/** How many times its threshold a reading is; 0 if it, or its count of runs, is under `share` of what is needed. */
function excess(
  kind: AlertKind,
  { settings }: ClassWindow,
  reading: Reading | undefined,
  share: number,
): number {
  if (!reading || reading.runs < settings.minRuns * share) return 0;
  const threshold = thresholdOf(kind, settings);
  // A ratio of 1 is no excess at all, so `share` applies to the part of it above 1.
  const base = kind === "tail_ratio" || kind === "median_shift" ? 1 : 0;
  return reading.value - base >= (threshold - base) * share ? reading.value / threshold : 0;
}
