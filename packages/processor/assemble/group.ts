import type { SpanId } from "../binary/index.ts";
import type { Node } from "./node.ts";
import { countStartedBy } from "./started-by.ts";

/** The spans of one run. */
export interface Group {
  id: SpanId;
  ours: boolean;
  /** The span that stands for the whole run, once it has come. */
  anchor: Node | undefined;
  /** `likely`: it has ended, but a span above it is still expected, which may be a larger run. */
  ended: "yes" | "likely" | "no";
  /** Its steps and our child runs, in order of start. */
  members: Node[];
}

export const startOf = ({ anchor, members }: Group): number => (anchor ?? (members[0] as Node)).span.start;

const endOf = ({ anchor }: Group): number => anchor?.span.end ?? Number.POSITIVE_INFINITY;

/** Clocks differ by about this much. */
const SKEW_MS = 50;

/** Finds a run that was going on from one time to another: for spans whose ancestors don't say. */
export function runDuring(groups: readonly Group[]): (start: number, end: number) => Group | undefined {
  const byStart = groups.toSorted((a, b) => startOf(a) - startOf(b));
  let longest: Group | undefined;
  const lastToEnd = byStart.map((group) => {
    if (!longest || endOf(group) > endOf(longest)) longest = group;
    return longest;
  });
  const within = (start: number, end: number, slack: number): Group | undefined => {
    const at = countStartedBy(byStart, start + slack, startOf) - 1;
    return [byStart[at], lastToEnd[at]].find((group) => group && endOf(group) + slack >= end);
  };
  return (start, end) => within(start, end, 0) ?? within(start, end, SKEW_MS);
}
