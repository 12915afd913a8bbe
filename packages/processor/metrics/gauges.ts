import { type Policy, toUsd } from "../../core/index.ts";
import { ALERT_KINDS, type Alert, type OpenRun, thresholdOf } from "../alerts/index.ts";
import { type Store, spreadOf, sum } from "../store/index.ts";
import { family, gauge, type Sample } from "./exposition.ts";
import { WINDOW } from "./families.ts";
import { type LabelCap, OTHER } from "./label-cap.ts";
import { knownCosts, samplesOf } from "./measures.ts";

const HOUR_MS = 3_600_000;

/** Each class's distribution over its alert window. Like any scraped metric, it goes by when runs arrived. */
export function windowGauges(
  store: Store,
  { policy, cap, now }: { policy: Policy; cap: LabelCap; now: number },
): string {
  const windowOf = (taskClass: string) => policy.alertsFor(taskClass).windowMs;
  const classes = [...new Set([...cap.seen.keys(), OTHER].map(windowOf))].flatMap((windowMs) =>
    [...cap.split(store.select({ clock: "storedAt", since: now - windowMs }))]
      .filter(([taskClass]) => windowOf(taskClass) === windowMs)
      .map(([taskClass, values]) => ({ labels: { task_class: taskClass }, values, windowMs })),
  );
  const spreads = classes.flatMap(({ labels, values }) => {
    const costs = knownCosts(values);
    return costs.length > 0 ? [{ labels, cost: spreadOf(costs) }] : [];
  });
  return [
    ...WINDOW.map((measure) =>
      family(
        measure,
        classes.flatMap(({ labels, values }) => [...samplesOf(measure, labels, measure.of(values))]),
      ),
    ),
    gauge(
      "runledger_median_cost_usd",
      "Median cost of the window's runs on this replica.",
      spreads.map(({ labels, cost }) => [labels, toUsd(cost.p50)]),
    ),
    gauge(
      "runledger_tail_cost_usd",
      "The p99 cost of the window's runs on this replica.",
      spreads.map(({ labels, cost }) => [labels, toUsd(cost.p99)]),
    ),
    gauge(
      "runledger_tail_ratio",
      "The p99 cost over the median cost of the window's runs on this replica. Absent when the median is zero.",
      spreads.flatMap(({ labels, cost }) => (cost.ratio === null ? [] : [[labels, cost.ratio]])),
    ),
    gauge(
      "runledger_window_spend_usd_per_hour",
      "The window's spend, per hour.",
      classes.map(({ labels, values, windowMs }) => [
        labels,
        toUsd((sum(values("cost")) * HOUR_MS) / windowMs),
      ]),
    ),
  ].join("");
}

export function openRunGauges(runs: Iterable<OpenRun>, cap: LabelCap, now: number): string {
  const classes = new Map([...cap.seen.keys()].map((value) => [value, { runs: 0, spend: 0, max: 0 }]));
  for (const run of runs) {
    const value = cap.admitOne(run.taskClass, now);
    const open = classes.get(value) ?? { runs: 0, spend: 0, max: 0 };
    classes.set(value, {
      runs: open.runs + 1,
      spend: open.spend + run.cost,
      max: Math.max(open.max, run.cost),
    });
  }
  const each = (of: (open: { runs: number; spend: number; max: number }) => number) =>
    [...classes].map(([value, open]): Sample => [{ task_class: value }, of(open)]);
  return [
    gauge(
      "runledger_open_runs",
      "Runs that have not finished.",
      each((open) => open.runs),
    ),
    gauge(
      "runledger_open_run_spend_usd",
      "What the open runs have spent.",
      each((open) => toUsd(open.spend)),
    ),
    gauge(
      "runledger_open_run_max_spend_usd",
      "What the dearest open run has spent.",
      each((open) => toUsd(open.max)),
    ),
  ].join("");
}

/** The policy's thresholds are exposed so that Prometheus's rules follow the policy file. */
export function alertGauges(alerts: Alert[], policy: Policy, cap: LabelCap): string {
  const firing = new Set(alerts.map((alert) => `${alert.kind} ${cap.valueFor(alert.taskClass)}`));
  const classes = [...cap.seen.keys()].map((task_class) => ({
    task_class,
    settings: policy.alertsFor(task_class),
  }));
  const enabled = classes
    .flatMap(({ task_class, settings }) =>
      ALERT_KINDS.map((kind) => ({ labels: { task_class, kind }, threshold: thresholdOf(kind, settings) })),
    )
    .filter(({ threshold }) => threshold < Infinity);
  return [
    gauge(
      "runledger_alert_firing",
      "1 while the processor's own alert is open.",
      enabled.map(({ labels }) => [labels, firing.has(`${labels.kind} ${labels.task_class}`) ? 1 : 0]),
    ),
    gauge(
      "runledger_alert_threshold",
      "The policy's threshold, with money in USD. Absent when the alert is off.",
      enabled.map(({ labels, threshold }) => [labels, threshold]),
    ),
    gauge(
      "runledger_alert_min_runs",
      "How many runs a window needs before it can alert.",
      classes.map(({ task_class, settings }) => [{ task_class }, settings.minRuns]),
    ),
  ].join("");
}
