import { NANOS_PER_USD, PATHOLOGY_KINDS, TOKEN_CLASSES } from "../../core/index.ts";
import { countPathologies, SHADOW_KINDS, sum } from "../store/index.ts";
import { histogram, logBounds, type Measure, total, type Values } from "./measures.ts";

export const STATUSES_BUT_OK = ["degraded", "exhausted", "error", "incomplete"];

const cost = { column: "cost", unit: NANOS_PER_USD } as const;

/** Finest from $0.0001 to $100. The bound at zero lets Prometheus tell a zero median from a small one. */
const costBounds = (perDecade: number) => [
  0,
  ...logBounds(-6, -4, perDecade / 4),
  ...logBounds(-4, 2, perDecade),
  ...logBounds(2, 4, perDecade / 4),
];
const COUNT_BOUNDS = [0, 1, 2, 3, 5, 8, 12, 20, 30, 50, 80, 120, 200, 500, 1000];

/** Adds up an amount of each run under what shadow mode found in it. */
function byShadowKind(values: Values, amountOf: (run: number) => number): number[] {
  const sums = SHADOW_KINDS.map(() => 0);
  const codes = values("shadow");
  for (let run = 0; run < codes.length; run++)
    if (codes[run]) (sums[(codes[run] as number) - 1] as number) += amountOf(run);
  return sums;
}

/** What is counted from the day the store was made, by the label that divides it. */
export const COUNTERS = {
  taskClass: [
    // Its buckets are 10% wide.
    histogram({ name: "runledger_run_cost_usd", help: "Cost of a whole run.", ...cost }, costBounds(24)),
    histogram(
      { name: "runledger_run_tokens", help: "Tokens of a whole run.", column: "tokens" },
      logBounds(2, 8, 4),
    ),
    histogram(
      {
        name: "runledger_run_duration_seconds",
        help: "Duration of a run.",
        column: "durationMs",
        unit: 1000,
      },
      logBounds(-1, 5, 4),
    ),
    histogram(
      { name: "runledger_run_steps", help: "Model and tool calls of a run.", column: "steps" },
      COUNT_BOUNDS,
    ),
    histogram(
      {
        name: "runledger_run_fan_out",
        help: "Most workers or tool calls at once in a run.",
        column: "fanOut",
      },
      COUNT_BOUNDS,
    ),
    {
      name: "runledger_runs_total",
      type: "counter",
      help: "Finished runs.",
      series: [{}],
      of: (values) => [values("cost").length],
    },
    {
      name: "runledger_run_outcomes_total",
      type: "counter",
      help: "Runs whose status was not ok.",
      series: STATUSES_BUT_OK.map((status) => ({ labels: { status } })),
      of(values) {
        const counts = STATUSES_BUT_OK.map(() => 0);
        for (const outcome of values("status")) if (outcome >= 0) (counts[outcome] as number)++;
        return counts;
      },
    },
    total("counter", {
      name: "runledger_refused_runs_total",
      help: "Runs that were refused a step.",
      column: "refused",
    }),
    total("counter", { name: "runledger_spend_usd_total", help: "Spend, estimates included.", ...cost }),
    total("counter", {
      name: "runledger_estimated_spend_usd_total",
      help: "The part of spend that is an estimate.",
      column: "estimatedCost",
      unit: NANOS_PER_USD,
    }),
    total("counter", {
      name: "runledger_unpriced_calls_total",
      help: "Calls with no known price.",
      column: "unpricedCalls",
    }),
    {
      name: "runledger_tokens_total",
      type: "counter",
      help: "Tokens, in five disjoint classes.",
      series: TOKEN_CLASSES.map((name) => ({
        labels: { token_class: name.replace(/[A-Z]/, "_$&").toLowerCase() },
      })),
      of: (values) => TOKEN_CLASSES.map((name) => sum(values(name))),
    },
    {
      name: "runledger_pathologies_total",
      type: "counter",
      help: "Runs that showed a pathology.",
      series: PATHOLOGY_KINDS.map((kind) => ({ labels: { kind } })),
      of(values) {
        const counts = countPathologies(values("pathologies"));
        return PATHOLOGY_KINDS.map((kind) => counts[kind] ?? 0);
      },
    },
    {
      name: "runledger_shadow_runs_total",
      type: "counter",
      help: "Runs in shadow mode that enforcement would have degraded or stopped.",
      series: SHADOW_KINDS.map((labels) => ({ labels })),
      occasional: true,
      of: (values) => byShadowKind(values, () => 1),
    },
    {
      name: "runledger_shadow_at_stake_usd_total",
      type: "counter",
      help: "What those runs spent from the first step that would have been changed or refused.",
      series: SHADOW_KINDS.map((labels) => ({ labels, unit: NANOS_PER_USD })),
      occasional: true,
      of(values) {
        const atStake = values("atStake");
        return byShadowKind(values, (run) => atStake[run] as number);
      },
    },
  ],
  tenant: [
    histogram(
      { name: "runledger_tenant_run_cost_usd", help: "Cost of a run, by tenant.", ...cost },
      costBounds(4),
    ),
  ],
  entryPoint: [
    histogram(
      { name: "runledger_entry_point_run_cost_usd", help: "Cost of a run, by entry point.", ...cost },
      costBounds(4),
    ),
  ],
} satisfies Record<string, Measure[]>;

/**
 * What is worked out afresh, for each task class, from the runs that arrived in its alert window. Unlike a rate over
 * counters, these are right at once after a revision, a restart or a new class's first burst.
 */
export const WINDOW: Measure[] = [
  // Buckets under 5% wide put any quantile that Prometheus reads from them within 5% of the exact one.
  histogram(
    {
      name: "runledger_window_run_cost_usd",
      help: "Cost of the window's runs. It also falls: do not use rate().",
      ...cost,
    },
    costBounds(48),
  ),
  total("gauge", {
    name: "runledger_window_refused_runs",
    help: "The window's runs that were refused a step.",
    column: "refused",
  }),
];
