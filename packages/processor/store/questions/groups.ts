import type { Nanos, PathologyKind, Tokens } from "../../../core/index.ts";
import type { Label } from "./filter.ts";
import type { LogHistogram } from "./log-histogram.ts";
import type { Spread } from "./percentile.ts";

/** These divide a run: it counts in each of their groups with what it spent there. */
export type ShareDimension = "model" | "provider";

/** What runs can be grouped by. A `day` is the UTC date on which a run started. */
export type Dimension = Label | ShareDimension | "day";

export const dividesRuns = (dimension: Dimension): dimension is ShareDimension =>
  dimension === "model" || dimension === "provider";

export type GroupKey = Partial<Record<Dimension, string>>;

/** Which groups are wanted. With no dimension there is one group, or none if there are no runs. */
export interface Question {
  by: readonly Dimension[];
  /** Makes `day` a period of this length in its place, which `Totals.firstAt` identifies. */
  periodMs?: number;
  /** Highest first; `spend` unless given. `day` is by date and then by spend, and its limit keeps the latest. */
  order?: "spend" | "runs" | "day";
  limit?: number;
  /** Smaller groups are left out. */
  fewestRuns?: number;
}

export interface SummaryQuestion extends Omit<Question, "order"> {
  order?: Question["order"] | "ratio";
  /** Whether `spreads` will be called. */
  spreads?: boolean;
}

export interface Ranking<Group> {
  /** How many groups there are, whatever the limit. */
  count: number;
  /** Each may be worked out only when it is reached, so that a million are never in memory together. */
  groups: Iterable<Group>;
}

/** Money is in nanos. Read a group's fields by name, and before `read` ends: they may be worked out on demand. */
export interface Totals {
  readonly key: GroupKey;
  readonly runs: number;
  /** The runs whose cost is unknown. What little is known of it is in `spend`, and they are in no percentile of cost. */
  readonly unknownCostRuns: number;
  readonly spend: Nanos;
  /** The part of `spend` that rests on an estimate. The rest was measured. */
  readonly estimatedCost: Nanos;
  /** Calls with no known price. They are in no cost. */
  readonly unpricedCalls: number;
  readonly unpricedTokens: number;
  /** Calls priced as a model whose name is only similar. They count as measured. */
  readonly looseCalls: number;
  /** What its runs spent from the first step that shadow mode would have changed or refused. */
  readonly atStake: Nanos;
  /** When its first and last runs started. */
  readonly firstAt: number;
  readonly lastAt: number;
}

/** The runs from one percentile of cost to another. */
export interface Band {
  least: Nanos;
  most: Nanos;
  runs: number;
}

export interface GroupSummary extends Totals {
  readonly cost: Spread;
  /** The USD ceiling of the latest run that had one. */
  readonly ceiling: Nanos | null;
  readonly refusedRuns: number;
  /** How many runs show each pathology. */
  readonly pathologies: Partial<Record<PathologyKind, number>>;
  band(low: number, high: number): Band;
  /** `binsPerDecade` must divide 240. */
  histogram(binsPerDecade: number): LogHistogram;
  spreads(): Record<"tokens" | "durationMs" | "steps" | "fanOut", Spread>;
  tokensByClass(): Tokens;
}
