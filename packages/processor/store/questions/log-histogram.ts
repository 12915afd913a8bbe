import type { Nanos } from "../../../core/index.ts";

export interface LogHistogram {
  /** Runs that cost nothing, which have no place on a log scale. */
  zero: number;
  /** Equally wide on a log scale, from the cheapest run's bin to the dearest's. `from` is inclusive. */
  bins: { from: Nanos; to: Nanos; runs: number }[];
}

/** `runs` says how many runs each cost stands for; one unless given. */
export function logHistogram(costs: Float64Array, binsPerDecade: number, runs?: Float64Array): LogHistogram {
  const counts: number[] = [];
  let lowest = Infinity;
  let zero = 0;
  for (let i = 0; i < costs.length; i++) {
    const cost = costs[i] as number;
    const count = runs ? (runs[i] as number) : 1;
    if (cost < 1) {
      zero += count;
      continue;
    }
    const bin = Math.floor(Math.log10(cost) * binsPerDecade);
    counts[bin] = (counts[bin] ?? 0) + count;
    lowest = Math.min(lowest, bin);
  }
  const edge = (bin: number) => 10 ** (bin / binsPerDecade);
  const bins = [];
  for (let bin = lowest; bin < counts.length; bin++) {
    bins.push({ from: edge(bin), to: edge(bin + 1), runs: counts[bin] ?? 0 });
  }
  return { zero, bins };
}
