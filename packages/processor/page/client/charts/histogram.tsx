import type { Nanos } from "../../../../core/index.ts";
import type { ClassesView } from "../../class-views.ts";
import { counted, cssPercent, formatMoney, formatMoneyTick } from "../format.ts";
import { Key } from "./key.tsx";

type Costs = Pick<ClassesView["classes"][number], "histogram" | "cost" | "ceiling">;

/** More labels than these would overlap in a narrow column. */
const MOST_TICKS = 4;

export interface LogScale {
  /** From 0 at the left edge to 1 at the right. */
  place(cost: Nanos): number;
  ticks: Nanos[];
}

/** Whole decades that hold all of these histograms and their ceilings, so that they can be compared by eye. */
export function logScale(all: Costs[]): LogScale {
  const powers = all
    .flatMap(({ histogram: { bins }, ceiling }) => [bins[0]?.from, bins.at(-1)?.to, ceiling])
    .flatMap((cost) => (cost ? [Math.log10(cost)] : []));
  if (powers.length === 0) return { place: () => 0, ticks: [] };
  const low = Math.floor(Math.min(...powers) + 1e-9);
  const decades = Math.max(1, Math.ceil(Math.max(...powers) - 1e-9) - low);
  const every = Math.ceil((decades + 1) / MOST_TICKS);
  return {
    place: (cost) => (Math.log10(cost) - low) / decades,
    ticks: Array.from({ length: Math.floor(decades / every) + 1 }, (_, at) => 10 ** (low + at * every)),
  };
}

/** Plain SVG in percentages, since a table holds hundreds of them. */
export function Histogram({ of, scale }: { of: Costs; scale: LogScale }) {
  const { histogram, cost, ceiling } = of;
  const tallest = Math.max(...histogram.bins.map(({ runs }) => runs));
  if (histogram.bins.length === 0) return <span class="muted">No run has a cost</span>;
  const line = (at: Nanos | null, tone: string) =>
    at ? (
      <line class={tone} x1={cssPercent(scale.place(at))} x2={cssPercent(scale.place(at))} y2="100%" />
    ) : null;
  const label = `Median ${formatMoney(cost.p50)}, p99 ${formatMoney(cost.p99)}, dearest ${formatMoney(cost.max)}`;
  return (
    <svg class="histogram" role="img" aria-label={label}>
      {scale.ticks.map((tick) => line(tick, "grid"))}
      {histogram.bins.map(({ from, to, runs }) => {
        // The tail is a hundredth of the runs, and would not show on a linear scale.
        const height = Math.max(0.05, 0.92 * Math.sqrt(runs / tallest));
        return runs === 0 ? null : (
          <rect
            class={to > cost.p99 && cost.p99 > 2 * cost.p50 ? "tail" : undefined}
            x={cssPercent(scale.place(from))}
            width={cssPercent(0.86 * (scale.place(to) - scale.place(from)))}
            y={cssPercent(1 - height)}
            height={cssPercent(height)}
          >
            <title>{`${counted(runs, "run")} from ${formatMoney(from)} to ${formatMoney(to)}`}</title>
          </rect>
        );
      })}
      {[line(ceiling, "ceiling"), line(cost.p99, "tail"), line(cost.p50, "median")]}
    </svg>
  );
}

export const HistogramAxis = ({ scale }: { scale: LogScale }) => (
  <span class="ticks">
    {scale.ticks.map((tick) => (
      <span style={{ left: cssPercent(scale.place(tick)) }}>{formatMoneyTick(tick)}</span>
    ))}
  </span>
);

/** With `of`, each key carries that class's figure. */
export function HistogramKeys({ of }: { of?: Costs }) {
  const key = (tone: string, title: string, cost: Nanos | undefined) => (
    <Key line tone={tone}>
      {title} {cost !== undefined && <b>{formatMoney(cost)}</b>}
    </Key>
  );
  return (
    <p class="keys">
      {key("median", "Median", of?.cost.p50)}
      {key("tail", "Tail (p99)", of?.cost.p99)}
      {of?.ceiling !== null && key("ceiling", "Ceiling", of?.ceiling)}
    </p>
  );
}
