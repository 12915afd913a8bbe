import type { Timeline } from "../../../analyse/index.ts";
import { counted, formatMoney, formatRatio, formatTime } from "../format.ts";
import { go, here } from "../location.tsx";
import { colour, moneyAxis, timeAxis } from "./axes.ts";
import { Chart, type Plot } from "./chart.tsx";
import { Key } from "./key.tsx";

const HEADROOM = 1.6;
/** The axis has no labels finer than seconds. */
const LEAST_MARGIN_MS = 5000;

const bound = (seconds: number) => new Date(seconds * 1000).toISOString().slice(0, 19);

/** On a log scale the gap between the two lines is their ratio. */
export function MedianAndTail({ timeline, period }: { timeline: Timeline; period: number[] }) {
  const { points, stepMs } = timeline;
  function plot(): Plot {
    const times = points.map(({ at }) => at);
    const margin = Math.max(stepMs / 2, LEAST_MARGIN_MS);
    const ends =
      period.length > 0 ? [...period, ...times] : times.flatMap((at) => [at - margin, at + margin]);
    const costs = (rank: "p50" | "p99") => points.map(({ cost }) => cost[rank] || null);
    const line = (tone: string) => ({
      stroke: colour(tone),
      width: 2,
      points: { show: points.length < 40, size: 5, fill: colour(tone) },
    });
    return {
      data: [times, costs("p50"), costs("p99")],
      series: [{}, line("median"), line("tail")],
      scales: {
        x: { range: [Math.min(...ends), Math.max(...ends)] },
        y: { distr: 3, range: (_, low, high) => [low / HEADROOM, high * HEADROOM] },
      },
      // Room for half of the last label.
      padding: [null, 32, null, null],
      axes: [
        timeAxis(),
        moneyAxis({
          splits: (_plot, _axis, low, high) => roundCosts(low, high),
          filter: (_, ticks) => ticks,
        }),
      ],
    };
  }
  function describe(index: number) {
    const point = points[index];
    return (
      point && (
        <>
          <b>{formatTime(point.at)} UTC</b>
          <Key tone="tail">Tail {formatMoney(point.cost.p99)}</Key>
          <Key tone="median">Median {formatMoney(point.cost.p50)}</Key>
          {formatRatio(point.cost.ratio)} over {counted(point.runs, "run")}
        </>
      )
    );
  }
  return (
    <Chart
      label="Median and tail cost over time"
      height={210}
      plot={plot}
      inputs={[timeline, period]}
      describe={describe}
      onRange={(from, to) =>
        go(
          here({
            since: bound(Math.floor(from / 1000)),
            until: bound(Math.ceil(to / 1000)),
            clock: undefined,
          }),
        )
      }
    />
  );
}

/** Powers of ten, and where there are few, their doubles and fives too. */
function roundCosts(low: number, high: number): number[] {
  const multiples = high / low > 120 ? [1] : [1, 2, 5];
  const ticks = [];
  for (let power = 10 ** Math.floor(Math.log10(Math.max(1, low))); power <= high; power *= 10) {
    ticks.push(...multiples.map((multiple) => multiple * power));
  }
  return ticks.filter((tick) => tick >= low && tick <= high);
}
