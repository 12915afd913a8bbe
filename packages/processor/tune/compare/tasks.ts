import { averageInterval, type Interval, zOf } from "./intervals.ts";
import type { ClassRuns } from "./side.ts";

/** How one task went on B against A, over however many runs each side has of it. */
export interface TaskChange {
  /** The logarithm of B's cost over A's. */
  cost: number;
  /** B's share of successes minus A's. Undefined if either is unknown. */
  success: number | undefined;
}

/** Both sides' runs of one task class. `tasks` is empty when they are not paired. */
export interface Pair {
  taskClass: string;
  a: ClassRuns;
  b: ClassRuns;
  tasks: TaskChange[];
}

/** A task counts as at most this far from the median change, so one freak run does not hide a rise in the rest. */
const FARTHEST = Math.log(3);

const average = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** Pairs a class by task, and leaves out its other runs, if most runs of the smaller side have a partner. */
export function pairByTask(taskClass: string, a: ClassRuns, b: ClassRuns): Pair {
  const shared = [...a.tasks].flatMap(([id, inA]) => {
    const inB = b.tasks.get(id);
    return inB ? [{ inA, inB }] : [];
  });
  const [placesInA, placesInB] = [shared.flatMap(({ inA }) => inA), shared.flatMap(({ inB }) => inB)];
  if (placesInA.length * 2 < a.costs.length && placesInB.length * 2 < b.costs.length)
    return { taskClass, a, b, tasks: [] };
  const tasks = shared.map(({ inA, inB }) => {
    const [ofA, ofB] = [outcomeOf(only(a, inA)), outcomeOf(only(b, inB))];
    const success = ofB.success - ofA.success;
    return { cost: ofB.cost - ofA.cost, success: Number.isNaN(success) ? undefined : success };
  });
  return { taskClass, a: only(a, placesInA), b: only(b, placesInB), tasks };
}

const only = (runs: ClassRuns, places: number[]): ClassRuns => ({
  ...runs,
  costs: places.map((at) => runs.costs[at] as number),
  succeeded: places.map((at) => runs.succeeded[at]),
});

const outcomeOf = ({ costs, succeeded }: ClassRuns) => ({
  cost: average(costs.map((cost) => Math.log(Math.max(1, cost)))),
  success: average(succeeded.filter((each) => each !== undefined).map(Number)),
});

const oneSided = (confidence: number) => zOf(2 * confidence - 1);

/** What a task costs on B over what it costs on A, less 1. Each end holds with this confidence on its own. */
export function costChange(tasks: TaskChange[], confidence: number): Interval {
  const logs = tasks.map(({ cost }) => cost).sort((x, y) => x - y);
  const median = average(logs.slice((logs.length - 1) >> 1, (logs.length >> 1) + 1));
  const { value, low, high } = averageInterval(
    logs.map((log) => Math.min(median + FARTHEST, Math.max(median - FARTHEST, log))),
    oneSided(confidence),
  );
  return { value: Math.expm1(value), low: Math.expm1(low), high: Math.expm1(high) };
}

/** The least rise that is found nine times in ten, under the noise that this result of `costChange` shows. */
export function leastRiseFound({ value, high }: Interval, confidence: number): number {
  const standardError = (Math.log1p(high) - Math.log1p(value)) / oneSided(confidence);
  return Math.expm1(standardError * (oneSided(confidence) + oneSided(0.9)));
}

/** The change in success rate. One made-up win and one loss keep a few tasks from looking certain (Bonett and Price). */
export function successChange(tasks: TaskChange[], z: number): Interval | undefined {
  const changes = tasks.flatMap(({ success }) => success ?? []);
  if (changes.length === 0) return undefined;
  const { low, high } = averageInterval([...changes, 1, -1], z);
  return { value: average(changes), low: Math.max(-1, low), high: Math.min(1, high) };
}
