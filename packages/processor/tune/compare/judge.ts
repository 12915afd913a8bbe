import { difference, type Interval, meanInterval, shareInterval, zOf } from "./intervals.ts";
import type { Ratio, Sample } from "./sample.ts";
import { costChange, successChange, type TaskChange } from "./tasks.ts";

export const METRICS = ["successRate", "costPerSuccess", "mean", "p50", "p95", "p99"] as const;
export type Metric = (typeof METRICS)[number];

/** Under this many runs on a side, an interval is too unsure of its own width. */
export const FEWEST_RUNS = 5;

interface Figure {
  a: Interval;
  b: Interval;
  /** B minus A. */
  change: Interval;
  /** Set only where the interval of the change leaves out zero. */
  verdict: "better" | "worse" | undefined;
}

export interface Judgement {
  runs: { a: number; b: number };
  figures: Partial<Record<Metric, Figure>>;
  /** Where enough tasks are paired: how a task's cost changed, as a share of what it cost on A. */
  paired: ({ tasks: number } & Pick<Figure, "change" | "verdict">) | undefined;
  verdict: "regression" | "improvement" | "trade-off" | "no clear change" | "too few runs";
}

export interface Standard {
  confidence: number;
  /** A change in cost under this share is none. */
  tolerance: number;
  /** Whether both sides record success. */
  scored: boolean;
}

/** The two sides, and the tasks that they share. */
interface Evidence {
  a: Sample;
  b: Sample;
  tasks: TaskChange[];
  /** Whether every run is of one of `tasks`. */
  allPaired: boolean;
}

const one = () => 1;
const cost = (nanos: number) => nanos;
const success = (_: number, succeeded: boolean | undefined) => (succeeded ? 1 : 0);
const known = (_: number, succeeded: boolean | undefined) => (succeeded === undefined ? 0 : 1);

export function judge({ a, b, tasks, allPaired }: Evidence, standard: Standard): Judgement {
  const { confidence, tolerance, scored } = standard;
  const z = zOf(confidence);
  const enough = Math.min(a.runs, b.runs) >= FEWEST_RUNS;
  const figures: Judgement["figures"] = {};
  const add = (metric: Metric, pair: Interval[], pairedChange?: Interval) => {
    const [ofA, ofB] = pair;
    if (!ofA || !ofB) return;
    const change = pairedChange ?? difference(ofA, ofB);
    const isRate = metric === "successRate";
    const matters = isRate || Math.abs(change.value) > tolerance * ofA.value;
    const clear = enough && matters && (change.low > 0 || change.high < 0);
    const verdict = change.value > 0 === isRate ? "better" : "worse";
    figures[metric] = { a: ofA, b: ofB, change, verdict: clear ? verdict : undefined };
  };
  const both = (of: (sample: Sample) => Ratio | undefined) => [a, b].flatMap((sample) => of(sample) ?? []);

  if (scored) {
    const rates = both((sample) => sample.ratio(success, one, known));
    add(
      "successRate",
      rates.map(({ value, size }) => shareInterval(value, size, z)),
      allPaired && tasks.length >= FEWEST_RUNS ? successChange(tasks, z) : undefined,
    );
    add(
      "costPerSuccess",
      meanIntervals(
        both((sample) => sample.ratio(cost, success, known)),
        z,
      ),
    );
  }
  add(
    "mean",
    meanIntervals(
      both((sample) => sample.ratio(cost, one, one)),
      z,
    ),
  );
  for (const percent of [50, 95, 99] as const) {
    add(
      `p${percent}`,
      [a, b].map((sample) => sample.percentile(percent / 100, z)),
    );
  }
  const paired = judgeTasks(tasks, standard);
  const verdict = enough ? verdictOf(figures, paired) : "too few runs";
  return { runs: { a: a.runs, b: b.runs }, figures, paired, verdict };
}

function judgeTasks(tasks: TaskChange[], { confidence, tolerance }: Standard): Judgement["paired"] {
  if (tasks.length < FEWEST_RUNS) return undefined;
  const change = costChange(tasks, confidence);
  const clear = Math.abs(change.value) > tolerance && (change.low > 0 || change.high < 0);
  const verdict = change.value > 0 ? "worse" : "better";
  return { tasks: tasks.length, change, verdict: clear ? verdict : undefined };
}

/** A small sample often misses the tail and then looks steady, so each gets at least the spread of both. */
function meanIntervals(ratios: Ratio[], z: number): Interval[] {
  const sum = (of: (ratio: Ratio) => number) => ratios.reduce((total, ratio) => total + of(ratio), 0);
  const pooled = sum(({ spread, size }) => spread * size) / sum(({ size }) => size);
  return ratios.map(({ value, spread, size }) => meanInterval(value, Math.max(spread, pooled), size, z));
}

function verdictOf(
  { successRate, ...costs }: Judgement["figures"],
  paired: Judgement["paired"],
): Judgement["verdict"] {
  if (successRate?.verdict === "worse") return "regression";
  const verdicts = [...Object.values(costs), paired].map((figure) => figure?.verdict);
  if (!verdicts.includes("worse")) {
    return successRate?.verdict || verdicts.includes("better") ? "improvement" : "no clear change";
  }
  // More money is a fair price for more successes, and so is a dearer median for a smaller bill.
  return successRate?.verdict || costs.mean?.verdict === "better" ? "trade-off" : "regression";
}
