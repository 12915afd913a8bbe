import { type NumberColumn, sum, withoutUnknown } from "../store/index.ts";
import type { Header, Sample } from "./exposition.ts";

/** A column's values for one set of runs. `status` holds indexes into `STATUSES_BUT_OK`, or -1. */
export type Values = (column: NumberColumn | "status") => Float64Array;

/** A run whose cost is unknown is in no distribution of cost. */
export const knownCosts = (values: Values): Float64Array =>
  withoutUnknown(values("cost"), values("costUnknown"));

/** A metric family that is worked out from runs, with the same series for each value of its main label. */
export interface Measure extends Header {
  /** `unit` is how many of the stored unit make one of the metric's. */
  series: { labels?: Record<string, string>; suffix?: string; unit?: number }[];
  /** A value of the main label has none of the series until one of them is above zero. */
  occasional?: true;
  /** A figure for each of `series`, in the stored unit, where sums are exact. */
  of(values: Values): number[];
}

export function* samplesOf(
  measure: Measure,
  main: Record<string, string>,
  figures: number[],
): Iterable<Sample> {
  if (measure.occasional && !figures.some(Boolean)) return;
  for (const [index, { labels, suffix = "", unit = 1 }] of measure.series.entries()) {
    yield [{ ...main, ...labels }, (figures[index] as number) / unit, suffix];
  }
}

/** `perDecade` bounds for each power of ten, from 10^from up to but not including 10^to. */
export function logBounds(from: number, to: number, perDecade: number): number[] {
  const boundAt = (index: number) => Number((10 ** (from + index / perDecade)).toPrecision(4));
  return Array.from({ length: (to - from) * perDecade }, (_, index) => boundAt(index));
}

interface ColumnMeasure extends Omit<Header, "type"> {
  column: NumberColumn;
  unit?: number;
}

export function total(type: "counter" | "gauge", { column, unit = 1, ...header }: ColumnMeasure): Measure {
  return { ...header, type, series: [{ unit }], of: (values) => [sum(values(column))] };
}

export function histogram({ column, unit = 1, ...header }: ColumnMeasure, bounds: number[]): Measure {
  const limits = Float64Array.from(bounds, (bound) => Math.round(bound * unit));
  const buckets = [...bounds, "+Inf"].map((bound) => ({ labels: { le: String(bound) }, suffix: "_bucket" }));
  return {
    ...header,
    type: "histogram",
    series: [...buckets, { suffix: "_sum", unit }, { suffix: "_count" }],
    of(values) {
      const observed = column === "cost" ? knownCosts(values) : values(column);
      const counts = new Float64Array(buckets.length);
      for (let i = 0; i < observed.length; i++) (counts[bucketOf(limits, observed[i] as number)] as number)++;
      for (let i = 1; i < counts.length; i++) (counts[i] as number) += counts[i - 1] as number;
      return [...counts, sum(observed), observed.length];
    },
  };
}

function bucketOf(limits: Float64Array, value: number): number {
  let low = 0;
  let high = limits.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((limits[middle] as number) < value) low = middle + 1;
    else high = middle;
  }
  return low;
}
