import quickselect from "quickselect";

export interface Spread {
  p50: number;
  p95: number;
  p99: number;
  max: number;
  total: number;
  /** The tail (p99) over the median; null when the median is zero. */
  ratio: number | null;
}

/** It only indexes its array, so a typed one will do. */
const select = quickselect as unknown as (
  items: Float64Array | Uint32Array,
  index: number,
  left?: number,
  right?: number,
  compare?: (a: number, b: number) => number,
) => void;

// 0.07 * 100 is a hair above 7, and must not be rounded up.
export const rankIndex = (count: number, share: number) => Math.max(0, Math.ceil(share * count - 1e-7) - 1);

/** The exact nearest-rank percentile, for a `share` such as 0.99; 0 of no values. It reorders `values`. */
export function percentile(values: Float64Array, share: number): number {
  const index = rankIndex(values.length, share);
  select(values, index);
  return values[index] ?? 0;
}

export function sum(values: Float64Array): number {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i] as number;
  return total;
}

/** It reorders `values`. */
export function spreadOf(values: Float64Array): Spread {
  // Each selection leaves the greater values after its own, so the next one looks only there.
  let left = 0;
  const next = (share: number) => {
    const index = rankIndex(values.length, share);
    select(values, index, left);
    left = index;
    return values[index] ?? 0;
  };
  const [p50, p95, p99, max] = [next(0.5), next(0.95), next(0.99), next(1)];
  return { p50, p95, p99, max, total: sum(values), ratio: p50 > 0 ? p99 / p50 : null };
}

/** The positions of the `limit` highest scores, highest first. */
export function highest(scores: Float64Array, limit: number): Uint32Array {
  const positions = new Uint32Array(scores.length);
  for (let i = 0; i < positions.length; i++) positions[i] = i;
  const higherFirst = (a: number, b: number) => (scores[b] as number) - (scores[a] as number) || a - b;
  if (limit < positions.length) select(positions, limit, 0, positions.length - 1, higherFirst);
  return positions.subarray(0, limit).sort(higherFirst);
}

/** Moves the finite values to the front, and gives those. `filter` would box each one. */
export function finiteOf(values: Float64Array): Float64Array {
  let count = 0;
  for (let i = 0; i < values.length; i++)
    if (Number.isFinite(values[i])) values[count++] = values[i] as number;
  return values.subarray(0, count);
}

/** The values from one percentile to another, and how many they are. It reorders `values`. */
export function bandOf(values: Float64Array, low: number, high: number) {
  const band = { least: percentile(values, low), most: percentile(values, high), runs: 0 };
  for (let i = 0; i < values.length; i++)
    if ((values[i] as number) >= band.least && (values[i] as number) <= band.most) band.runs++;
  return band;
}
