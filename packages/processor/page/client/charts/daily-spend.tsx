import uPlot from "uplot";
import type { SpendView } from "../../spend-view.ts";
import { counted, DAY_MS, formatDate, formatMoney } from "../format.ts";
import { go, here } from "../location.tsx";
import { colour, moneyAxis, timeAxis } from "./axes.ts";
import { Chart, type Plot } from "./chart.tsx";
import { Key } from "./key.tsx";

/** Every day of the period has its place, a quiet one too, and no other day has. */
export function DailySpend({ days: busy, firstDay, lastDay }: SpendView) {
  const byDay = new Map(busy.map((day) => [day.at, day]));
  const times = Array.from({ length: (lastDay - firstDay) / DAY_MS + 1 }, (_, n) => firstDay + n * DAY_MS);
  const days = times.map((at) => byDay.get(at) ?? { at, runs: 0, cost: 0, estimatedCost: 0 });
  function plot(): Plot {
    const bars = (tone: string): uPlot.Series => ({
      fill: colour(tone),
      width: 0,
      paths: uPlot.paths.bars?.({ size: [0.72, 56] }),
      points: { show: false },
    });
    return {
      // The whole is drawn first, and shows above the measured part as the estimate.
      data: [times, days.map(({ cost }) => cost), days.map((day) => day.cost - day.estimatedCost)],
      series: [{}, bars("tail"), bars("median")],
      scales: {
        x: { range: [firstDay - DAY_MS / 2, lastDay + DAY_MS / 2] },
        y: { range: (_plot, _low, high) => [0, high * 1.1 || 1e9] },
      },
      axes: [timeAxis({ incrs: [1, 2, 7, 14, 28, 91, 364, 3640].map((n) => n * DAY_MS) }), moneyAxis()],
    };
  }
  function describe(index: number) {
    const day = days[index];
    return (
      day && (
        <>
          <b>{formatDate(day.at)}</b>
          <Key tone="median">Measured {formatMoney(day.cost - day.estimatedCost)}</Key>
          <Key tone="tail">Estimated {formatMoney(day.estimatedCost)}</Key>
          {counted(day.runs, "run")}
        </>
      )
    );
  }
  // A bar is centred on the midnight that begins its day.
  const onRange = (from: number, to: number) =>
    go(here({ since: formatDate(from + DAY_MS / 2), until: formatDate(to + DAY_MS / 2), clock: undefined }));
  return (
    <Chart
      label="Spend per day"
      height={180}
      plot={plot}
      inputs={[busy, firstDay, lastDay]}
      describe={describe}
      onRange={onRange}
    />
  );
}
