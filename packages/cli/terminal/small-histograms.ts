import type { Nanos } from "../../core/index.ts";
import type { LogHistogram } from "../../processor/index.ts";

const BARS = "▁▂▃▄▅▆▇█";
const WIDTH = 20;

/** A line of bars for each histogram, all on one log scale. Even a single run shows, since the tail is the point. */
export function smallHistograms(
  histograms: LogHistogram[],
): { lines: string[]; from: Nanos; to: Nanos } | undefined {
  const all = histograms.flatMap(({ bins }) => bins);
  if (all.length === 0) return undefined;
  const from = all.reduce((least, bin) => Math.min(least, bin.from), Infinity);
  const to = all.reduce((most, bin) => Math.max(most, bin.to), 0);
  const lines = histograms.map(({ bins }) => {
    const cells = new Array<number>(WIDTH).fill(0);
    for (const bin of bins) {
      const middle = Math.sqrt(bin.from * bin.to);
      (cells[Math.floor((WIDTH * Math.log(middle / from)) / Math.log(to / from))] as number) += bin.runs;
    }
    const tallest = Math.max(...cells);
    return cells
      .map((runs) => (runs === 0 ? " " : BARS[Math.ceil((BARS.length * runs) / tallest) - 1]))
      .join("");
  });
  return { lines, from, to };
}
