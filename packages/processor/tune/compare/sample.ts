import { type Interval, shareInterval } from "./intervals.ts";

/** The runs of one task class on one side. */
export interface Stratum {
  costs: number[];
  /** Beside each cost. */
  succeeded: (boolean | undefined)[];
}

/** A ratio of weighted sums, with what its interval needs. */
export interface Ratio {
  value: number;
  /** One run's relative variance. */
  spread: number;
  /** The number of equally weighted runs that would say as much. */
  size: number;
}

type Measure = (cost: number, succeeded: boolean | undefined) => number;

/** One side's runs, weighted so that both sides have the same mix of task classes. */
export class Sample {
  readonly runs: number;
  readonly #strata: (Stratum & { weight: number; sorted: Float64Array })[];

  /** `share` is what each class is to count for, in any unit. */
  constructor(strata: { stratum: Stratum; share: number }[]) {
    this.#strata = strata.map(({ stratum, share }) => ({
      ...stratum,
      weight: share / stratum.costs.length,
      sorted: Float64Array.from(stratum.costs).sort(),
    }));
    this.runs = strata.reduce((runs, { stratum }) => runs + stratum.costs.length, 0);
  }

  /** The sum of `top` over that of `bottom`, among the runs for which `counts` is 1. Undefined if that is 0. */
  ratio(top: Measure, bottom: Measure, counts: Measure): Ratio | undefined {
    const sum = (measure: Measure, power = 1) => this.#sum((c, s) => counts(c, s) * measure(c, s), power);
    const above = sum(top);
    const below = sum(bottom);
    if (below === 0) return undefined;
    const value = above / below;
    const size = sum(() => 1) ** 2 / sum(() => 1, 2);
    const variance = sum((c, s) => (top(c, s) - value * bottom(c, s)) ** 2, 2);
    return { value, size, spread: above === 0 ? 0 : (size * variance) / above ** 2 };
  }

  /** A nearest-rank percentile of cost, between two order statistics. It assumes no distribution. */
  percentile(share: number, z: number): Interval {
    const size = this.#sum(() => 1) ** 2 / this.#sum(() => 1, 2);
    const ranks = shareInterval(share, size, z);
    const [low, high] = [ranks.low - 1 / size, ranks.high + 1 / size];
    return {
      value: this.#costAt(share),
      low: low <= 0 ? 0 : this.#costAt(low),
      // A small sample cannot bound the p99 from above. A new tail then shows in the mean or the p95.
      high: high > 1 ? Infinity : this.#costAt(high),
    };
  }

  #sum(measure: Measure, power = 1): number {
    let total = 0;
    for (const { costs, succeeded, weight } of this.#strata) {
      let sum = 0;
      for (let at = 0; at < costs.length; at++) sum += measure(costs[at] as number, succeeded[at]);
      total += sum * weight ** power;
    }
    return total;
  }

  /** The least cost that this share of the weight does not exceed. Costs are whole numbers. */
  #costAt(share: number): number {
    const weightUpTo = (cost: number) =>
      this.#strata.reduce(
        (total, { sorted, weight }) =>
          total + weight * firstWhere(sorted.length, (at) => (sorted[at] as number) > cost),
        0,
      );
    const wanted = share * weightUpTo(Infinity) * (1 - 1e-12);
    return firstWhere(Number.MAX_SAFE_INTEGER, (cost) => weightUpTo(cost) >= wanted);
  }
}

/** The first whole number under `limit` that passes a test which all later ones pass too, else `limit`. */
function firstWhere(limit: number, passes: (value: number) => boolean): number {
  let [low, high] = [0, limit];
  while (low < high) {
    const middle = low + Math.floor((high - low) / 2);
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
