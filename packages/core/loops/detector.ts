import { formatUsd } from "../money.ts";
import type { Finding, PathologyKind, RunRecord, Step } from "../trajectory.ts";
import type { Baseline } from "./baseline.ts";
import type { Call } from "./call.ts";
import type { WorkerHistory } from "./worker-history.ts";

/** Calls that belong to a loop. Sightings of one kind and subject add up to one finding. */
export interface Sighting {
  kind: PathologyKind;
  subject: string;
  calls: readonly Call[];
  /** What happened, given how many calls the finding has by now. */
  describe(calls: number): string;
}

/** Sees each call of one run in turn, so it also works in the live agent. */
export interface LoopDetector {
  see(call: Call, history: WorkerHistory): Sighting | undefined;
}

export type RunShape = Pick<RunRecord, "steps" | "workers" | "status">;

interface ClassNorms {
  baseline: Baseline | undefined;
  /** Whether the class calls for verification. */
  verification: boolean;
}

/** Judges a run as a whole, and adds what it finds to `found`. */
export type ShapeDetector = (run: RunShape, norms: ClassNorms, found: Finding[]) => void;

export const withCost = (what: string, cost: number): string =>
  cost > 0 ? `${what}, at a cost of ${formatUsd(cost)}.` : `${what}.`;

export function findingOf(
  steps: readonly Step[],
  facts: { kind: PathologyKind; subject: string; indexes: number[]; what: string },
): Finding {
  const { kind, subject, indexes, what } = facts;
  const cost = indexes.reduce((sum, index) => sum + (steps[index] as Step).cost, 0);
  return { kind, subject, steps: indexes.sort((a, b) => a - b), cost, message: withCost(what, cost) };
}

export function indexesWhere(steps: readonly Step[], test: (step: Step) => boolean): number[] {
  return steps.flatMap((step, index) => (test(step) ? [index] : []));
}

export function commonest(names: readonly string[]): string {
  const counts = new Map<string, number>();
  let best = "";
  let most = 0;
  for (const name of names) {
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    if (count > most) [best, most] = [name, count];
  }
  return best;
}
