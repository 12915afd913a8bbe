import { PATHOLOGY_KINDS, type PathologyKind, type Tokens } from "../../../core/index.ts";
import {
  bandOf,
  type GroupKey,
  type GroupSummary,
  logHistogram,
  type Spread,
  spreadOf,
} from "../questions/index.ts";
import type { NumberColumn } from "./columns.ts";
import type { Grouping } from "./grouping.ts";
import { once } from "./once.ts";
import { rangeOf } from "./packed-column.ts";
import type { Rows } from "./rows.ts";

type Columns = ReturnType<typeof columnsOf>;

/** What the groups of one question share, so that each column is read once. */
export function columnsOf(rows: Rows, grouping: Grouping) {
  const column = once((name: NumberColumn) => rows.numbers(name));
  const sums = once((name: NumberColumn) =>
    grouping.sums(name === "cost" ? column(name) : rows.numbers(name)),
  );
  return {
    grouping,
    column,
    sums,
    values: (name: NumberColumn, group: number) => grouping.valuesOf(column(name), group),
  };
}

export function knownCosts({ sums, values }: Columns, group: number): Float64Array {
  const costs = values("cost", group);
  return sums("costUnknown")[group] ? withoutUnknown(costs, values("costUnknown", group)) : costs;
}

export const withoutUnknown = (costs: Float64Array, unknown: Float64Array): Float64Array =>
  unknown.includes(1) ? costs.filter((_, row) => unknown[row] === 0) : costs;

/** One group's figures, each worked out from the columns when it is read. */
export class ColumnGroup implements GroupSummary {
  readonly key: GroupKey;
  readonly runs: number;
  readonly #columns: Columns;
  readonly #group: number;
  #known: Float64Array | undefined;
  #cost: Spread | undefined;

  constructor(key: GroupKey, columns: Columns, group: number) {
    this.key = key;
    this.runs = columns.grouping.sizeOf(group);
    this.#columns = columns;
    this.#group = group;
  }

  get unknownCostRuns() {
    return this.#total("costUnknown");
  }
  get spend() {
    return this.#total("cost");
  }
  get estimatedCost() {
    return this.#total("estimatedCost");
  }
  get unpricedCalls() {
    return this.#total("unpricedCalls");
  }
  get unpricedTokens() {
    return this.#total("unpricedTokens");
  }
  get looseCalls() {
    return this.#total("looseCalls");
  }
  get atStake() {
    return this.#total("atStake");
  }
  get refusedRuns() {
    return this.#total("refused");
  }
  get firstAt() {
    return Math.floor(rangeOf(this.#values("startedAt"))[0]);
  }
  get lastAt() {
    return Math.floor(rangeOf(this.#values("startedAt"))[1]);
  }
  get pathologies() {
    return this.#total("pathologies") > 0 ? countPathologies(this.#values("pathologies")) : {};
  }

  get cost(): Spread {
    this.#cost ??= { ...spreadOf(this.#costs), total: this.spend };
    return this.#cost;
  }

  get ceiling(): number | null {
    const [ceilings, times] = [this.#values("ceilingUsd"), this.#values("startedAt")];
    let latest = -1;
    for (let row = 0; row < ceilings.length; row++) {
      if (!Number.isFinite(ceilings[row])) continue;
      if (latest < 0 || (times[row] as number) >= (times[latest] as number)) latest = row;
    }
    return ceilings[latest] ?? null;
  }

  band(low: number, high: number) {
    return bandOf(this.#costs, low, high);
  }

  histogram(binsPerDecade: number) {
    return logHistogram(this.#costs, binsPerDecade);
  }

  spreads() {
    const of = (name: NumberColumn) => spreadOf(this.#values(name));
    return { tokens: of("tokens"), durationMs: of("durationMs"), steps: of("steps"), fanOut: of("fanOut") };
  }

  tokensByClass(): Tokens {
    return {
      input: this.#total("input"),
      cacheRead: this.#total("cacheRead"),
      cacheWrite: this.#total("cacheWrite"),
      output: this.#total("output"),
      reasoning: this.#total("reasoning"),
    };
  }

  get #costs(): Float64Array {
    this.#known ??= knownCosts(this.#columns, this.#group);
    return this.#known;
  }

  #values(name: NumberColumn): Float64Array {
    return this.#columns.values(name, this.#group);
  }

  #total(name: NumberColumn): number {
    return this.#columns.sums(name)[this.#group] as number;
  }
}

/** Each value has one bit for each of `PATHOLOGY_KINDS`. */
export function countPathologies(masks: Float64Array): GroupSummary["pathologies"] {
  const counts: GroupSummary["pathologies"] = {};
  for (let i = 0; i < masks.length; i++) {
    for (let mask = masks[i] as number; mask > 0; mask &= mask - 1) {
      const kind = PATHOLOGY_KINDS[31 - Math.clz32(mask & -mask)] as PathologyKind;
      counts[kind] = (counts[kind] ?? 0) + 1;
    }
  }
  return counts;
}
