import { formatUsd, type RunSummary } from "../../../core/index.ts";
import { succeeded } from "../success.ts";
import type { Stratum } from "./sample.ts";

/** Enough to show that ceilings vary, as they do when each is a customer's balance. */
const MOST_CEILINGS = 20;

export interface ClassRuns extends Stratum {
  /** The sets of ceilings that its runs had, in words. */
  ceilings: Set<string>;
  /** For each task id, where its runs are in `costs`. */
  tasks: Map<string, number[]>;
}

/** What a comparison needs of the runs on one side. */
export interface Side {
  classes: Map<string, ClassRuns>;
  runs: number;
  /** The runs that have a score, and those whose success is unknown. */
  scored: number;
  unknown: number;
  modelCalls: number;
  unpricedCalls: number;
  /** These are in none of the above. */
  unknownCostRuns: number;
}

export function sideOf(runs: RunSummary[]): Side {
  const counts = { runs: 0, scored: 0, unknown: 0, modelCalls: 0, unpricedCalls: 0, unknownCostRuns: 0 };
  const side: Side = { classes: new Map(), ...counts };
  addRuns(side, runs);
  return side;
}

export async function readSide(pages: AsyncIterable<RunSummary[]>): Promise<Side> {
  const side = sideOf([]);
  for await (const page of pages) addRuns(side, page);
  return side;
}

const noRuns = (): ClassRuns => ({ costs: [], succeeded: [], ceilings: new Set(), tasks: new Map() });

function addPlace({ tasks }: ClassRuns, taskId: string, at: number): void {
  if (!tasks.get(taskId)?.push(at)) tasks.set(taskId, [at]);
}

function addRuns(side: Side, runs: RunSummary[]): void {
  for (const run of runs) {
    if (run.costUnknown) {
      side.unknownCostRuns++;
      continue;
    }
    const ofClass = side.classes.get(run.taskClass) ?? noRuns();
    side.classes.set(run.taskClass, ofClass);
    const success = succeeded(run);
    if (run.taskId) addPlace(ofClass, run.taskId, ofClass.costs.length);
    ofClass.costs.push(run.cost);
    ofClass.succeeded.push(success);
    if (ofClass.ceilings.size < MOST_CEILINGS) ofClass.ceilings.add(describe(run.ceilings));
    side.runs++;
    if (run.success !== undefined) side.scored++;
    if (success === undefined) side.unknown++;
    side.modelCalls += run.modelCalls;
    side.unpricedCalls += run.unpricedCalls;
  }
}

function describe({ usd, tokens, toolCalls, wallClockMs }: RunSummary["ceilings"]): string {
  const parts = [
    usd !== undefined && formatUsd(usd),
    tokens !== undefined && `${tokens} tokens`,
    toolCalls !== undefined && `${toolCalls} tool calls`,
    wallClockMs !== undefined && `${wallClockMs / 1000} s`,
  ];
  return parts.filter(Boolean).join(" and ") || "no ceiling";
}

/** All of a side's classes as one. */
export function merged(side: Side): ClassRuns {
  const all = [...side.classes.values()];
  const whole: ClassRuns = {
    tasks: new Map(),
    costs: all.flatMap((each) => each.costs),
    succeeded: all.flatMap((each) => each.succeeded),
    ceilings: new Set(all.flatMap((each) => [...each.ceilings])),
  };
  let offset = 0;
  for (const { tasks, costs } of all) {
    for (const [taskId, places] of tasks) for (const at of places) addPlace(whole, taskId, offset + at);
    offset += costs.length;
  }
  return whole;
}
