import {
  type Band,
  bandOf,
  type LogHistogram,
  logHistogram,
  rankIndex,
  type Spread,
  spreadOf,
} from "../questions/index.ts";

/** Each bin is under 1% wide, so a percentile read from its middle is within half of that. */
const PER_DECADE = 240;
/** Bin 0 holds zeros, and bin 1 starts at a thousandth. */
const BIN_OF_ONE = 3 * PER_DECADE + 1;
/** Bins are kept as numbers with spaces between them. Each is `count * BINS + bin`, and a count may be negative. */
export const BINS = 65_536;

export const binOf = (value: string): string =>
  `CASE WHEN ${value} > 0 THEN greatest(1, floor(log(${value}) * ${PER_DECADE})::int + ${BIN_OF_ONE}) ELSE 0 END`;

const valueAt = (bin: number) => (bin < 1 ? 0 : 10 ** ((bin - BIN_OF_ONE) / PER_DECADE));

const scratch = new Float64Array(BINS);

/** The bins that hold anything, in order, with their counts. The text may name a bin many times. */
export function readBins(text: string | null): [bin: number, count: number][] {
  let [lowest, highest] = [BINS, 0];
  for (let at = 0; text && at < text.length; at++) {
    const sign = text.charCodeAt(at) === 0x2d ? -1 : 1;
    let entry = 0;
    for (at += sign < 0 ? 1 : 0; text.charCodeAt(at) > 0x20; at++)
      entry = entry * 10 + text.charCodeAt(at) - 0x30;
    const count = Math.floor((sign * entry) / BINS);
    const bin = sign * entry - count * BINS;
    (scratch[bin] as number) += count;
    lowest = Math.min(lowest, bin);
    highest = Math.max(highest, bin);
  }
  const bins: [number, number][] = [];
  for (let bin = lowest; bin <= highest; bin++) if (scratch[bin]) bins.push([bin, scratch[bin] as number]);
  scratch.fill(0, lowest, highest + 1);
  return bins;
}

/** How one measure is spread over a group's runs. */
export interface Distribution {
  spread: Omit<Spread, "total">;
  band(low: number, high: number): Band;
  histogram(binsPerDecade: number): LogHistogram;
}

/** From each run's own value. */
export function exactDistribution(text: string | null): Distribution {
  const values = new Float64Array(text?.split(" ").map(Number) ?? []);
  return {
    spread: spreadOf(values),
    band: (low, high) => bandOf(values, low, high),
    histogram: (binsPerDecade) => logHistogram(values, binsPerDecade),
  };
}

/** `most` is the greatest value that the group ever had, though its run may since have been revised. */
export function binnedDistribution(
  text: string | null,
  { whole, most = Infinity }: { whole: boolean; most?: number },
): Distribution {
  const bins = readBins(text);
  const size = bins.reduce((sum, [, count]) => sum + count, 0);
  const binAt = (share: number) => {
    let left = rankIndex(size, share);
    for (const [bin, count] of bins) {
      left -= count;
      if (left < 0) return bin;
    }
    return 0;
  };
  const middleOf = (bin: number) => valueAt(bin + 0.5);
  const percentile = (share: number) =>
    Math.min(most, whole ? Math.round(middleOf(binAt(share))) : middleOf(binAt(share)));
  const [p50, p99] = [percentile(0.5), percentile(0.99)];
  const max = most <= valueAt(binAt(1) + 1) ? most : percentile(1);
  return {
    spread: { p50, p95: percentile(0.95), p99, max, ratio: p50 > 0 ? p99 / p50 : null },
    band(low, high) {
      const [from, to] = [binAt(low), binAt(high)];
      const runs = bins.reduce((sum, [bin, count]) => (bin >= from && bin <= to ? sum + count : sum), 0);
      return { least: Math.floor(valueAt(from)), most: to === 0 ? 0 : Math.ceil(valueAt(to + 1)), runs };
    },
    histogram: (binsPerDecade) =>
      logHistogram(
        Float64Array.from(bins, ([bin]) => middleOf(bin)),
        binsPerDecade,
        Float64Array.from(bins, ([, count]) => count),
      ),
  };
}
