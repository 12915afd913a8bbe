import type { Nanos, PathologyKind } from "../../../core/index.ts";

/** The texts that runs are filtered and grouped by. */
export const LABELS = [
  "taskClass",
  "tenant",
  "user",
  "entryPoint",
  "service",
  "serviceVersion",
  "status",
  "exceeded",
  "priceVersion",
  "jobId",
  // What shadow mode would have done, as `shadowLabel` writes it.
  "shadowFinding",
] as const;
export type Label = (typeof LABELS)[number];

export const CLOCKS = ["startedAt", "endedAt", "storedAt"] as const;
export type Clock = (typeof CLOCKS)[number];

/** The runs that have exactly these values. */
export type LabelFilter = Partial<Record<Label, string | undefined>>;

export interface Filter extends LabelFilter {
  /** Epoch milliseconds, inclusive. */
  since?: number | undefined;
  /** Epoch milliseconds, exclusive. */
  until?: number | undefined;
  /** The time that `since` and `until` test; `startedAt` unless given. */
  clock?: Clock;
  /** A part of the task class's name, in any letter case. */
  classLike?: string | undefined;
  /** Whether the run was refused a step or stopped by a ceiling. */
  refused?: boolean;
  /** Only the runs that shadow mode would have degraded or stopped. */
  shadowed?: true;
  pathology?: PathologyKind | undefined;
  /** Both ends are included. A run whose cost is unknown is in no range. */
  cost?: { least: Nanos; most: Nanos };
  /** Only the runs whose steps retention has not deleted. */
  stepsKept?: true;
  traceId?: string | undefined;
  spanId?: string | undefined;
  /** How the id of the trace, of the run or of its job begins, in any letter case. */
  idPrefix?: string | undefined;
  /** Only so many of the latest runs of the period are tested against the rest. */
  latest?: number;
}
