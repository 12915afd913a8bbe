import uPlot from "uplot";
import type { RunRecord } from "../../../../core/index.ts";
import { SHADOW_EVENT } from "../../../../core/trajectory.ts";
import { formatCount, formatElapsed, formatMoney, inWords, shorten } from "../format.ts";
import { go, here, Link, type ViewProps } from "../location.tsx";
import { type KindShare, type NumberedStep, toneOf } from "../trajectory.ts";
import { axis, colour, moneyAxis } from "./axes.ts";
import { Chart, type Plot } from "./chart.tsx";
import { drawMarks, LANE_HEIGHT, type Marks } from "./curve-marks.ts";
import { Key } from "./key.tsx";

/** A ceiling further off than this many times the run's own figure would flatten the curve, and is not drawn. */
const CEILING_REACH = 4;
const MAX_LANES = 6;
const WHOLE_NUMBERS = [1, 10, 100, 1000, 10_000, 100_000].flatMap((power) => [power, 2 * power, 5 * power]);

const ROUND_TIMES = [
  ...WHOLE_NUMBERS.filter((ms) => ms <= 10_000),
  ...[0.5, 1, 2, 5, 15, 30, 60, 180, 720, 2880, 14_400].map((minutes) => minutes * 60_000),
];

interface CurveProps extends ViewProps {
  run: RunRecord;
  steps: NumberedStep[];
  shares: KindShare[];
  /** What to call the ceiling. */
  ceilingName: string;
}

export function CostCurve({ run, steps, shares, ceilingName, query }: CurveProps) {
  const byTime = query.get("axis") === "time";
  // The zoom is in the address, so it outlasts new steps and a reload.
  const zoomName = byTime ? "zoomTime" : "zoomSteps";
  const zoom = query.get(zoomName);
  const [least = 0, most = 0] = zoom?.split("_").map(Number) ?? [];
  const zoomed = least < most && Number.isFinite(most - least);
  const zoomTo = (range?: number[]) =>
    go(here({ [zoomName]: range?.map((at) => at.toFixed(2)).join("_") }), { replace: true });

  // Step N fills the axis from N - 1/2 to N + 1/2, so that its number stands under it.
  const startOf = (index: number) =>
    byTime ? (steps[index]?.startMs ?? run.durationMs) : Math.min(index, steps.length) + 0.5;
  const end = Math.max(startOf(steps.length), startOf(steps.length - 1), byTime ? 1 : 0);
  const near = (ceiling: number | undefined, used: number) =>
    ceiling !== undefined && ceiling <= CEILING_REACH * used ? ceiling : undefined;
  const ceiling = near(run.ceilings.usd, run.cost);
  const deadline = byTime ? near(run.ceilings.wallClockMs, end) : undefined;

  const findings = run.pathologies.filter((finding) => finding.steps.length > 0).slice(0, MAX_LANES);
  const lanes = findings.length;

  function marks(): Marks {
    const stepsBefore = (ms: number) => steps.findLastIndex(({ startMs }) => startMs < ms) + 1;
    const events = run.events
      .filter(({ name }) => name !== SHADOW_EVENT)
      .map(({ name, atMs }) => ({
        at: byTime ? Math.min(atMs, end) : startOf(stepsBefore(atMs)),
        label: inWords(name),
        tone: name === "exhausted" ? "ceiling" : "text",
      }));
    return {
      ceiling:
        ceiling === undefined ? undefined : { at: ceiling, label: `${ceilingName} ${formatMoney(ceiling)}` },
      lines:
        deadline === undefined ? events : [...events, { at: deadline, label: "Deadline", tone: "ceiling" }],
      stretches: findings.map(({ kind, subject, steps: own }) => ({
        from: startOf(own.reduce((a, b) => Math.min(a, b))),
        to: startOf(own.reduce((a, b) => Math.max(a, b)) + 1),
        label: `${inWords(kind)}: ${shorten(subject, 22)}`,
      })),
    };
  }

  function plot(): Plot {
    // Each layer is its kind's cost on top of those below it. The highest is drawn first, and the rest over it.
    const layers = shares.map((_, layer) => {
      const below = shares.slice(0, layer + 1);
      let total = 0;
      const totals = steps.map(({ kind, cost }) => {
        if (below.some(({ kinds }) => kinds.has(kind))) total += cost;
        return total;
      });
      return [...totals, total];
    });
    const area = ({ tone }: KindShare): uPlot.Series => ({
      fill: colour(tone),
      width: 0,
      paths: uPlot.paths.stepped?.({ align: 1 }),
      points: { show: false },
    });
    const top = Math.max(steps.at(-1)?.running ?? 0, ceiling ?? 0);
    const all = marks();
    return {
      data: [[...steps.map(({ index }) => startOf(index)), end], ...layers.toReversed()],
      series: [{}, ...shares.map(area).toReversed()],
      scales: {
        x: {
          time: false,
          range: (_, from, to) => (zoomed ? [least, most] : [from, Math.max(to, deadline ?? 0)]),
        },
        y: { range: [0, top * 1.12] },
      },
      padding: [10 + lanes * LANE_HEIGHT, 20, 0, 0],
      axes: [
        axis({
          size: 30,
          space: 56,
          grid: { show: false },
          incrs: byTime ? ROUND_TIMES : WHOLE_NUMBERS,
          values: (_, ticks) => ticks.map(byTime ? formatElapsed : formatCount),
        }),
        moneyAxis(),
      ],
      cursor: { dataIdx: (_plot, _series, nearest, x) => (x < startOf(nearest) ? nearest - 1 : nearest) },
      hooks: { draw: [(chart) => drawMarks(chart, all)] },
    };
  }

  function describe(index: number) {
    const step = steps[Math.min(index, steps.length - 1)];
    return (
      step && (
        <>
          <b>
            Step {formatCount(step.index + 1)}: {shorten(step.name)}
          </b>
          <Key tone={toneOf(shares, step.kind)}>
            {step.kind}, {step.outcome}, {formatMoney(step.cost)}
          </Key>
          {formatMoney(step.running)} so far, at {formatElapsed(step.startMs)}
        </>
      )
    );
  }

  return (
    <>
      <Chart
        label="Cumulative cost by step kind"
        height={270 + lanes * LANE_HEIGHT}
        plot={plot}
        inputs={[run, byTime, zoom]}
        onRange={(from, to) => zoomTo([from, to])}
        onReset={zoomTo}
        describe={describe}
      />
      <p class="keys">
        {shares.map(({ name, cost, tone }) => (
          <Key tone={tone}>
            {shorten(name, 30)} <b>{formatMoney(cost)}</b>
          </Key>
        ))}
        {run.ceilings.usd !== undefined && (
          <Key line tone="ceiling">
            {ceilingName} <b>{formatMoney(run.ceilings.usd)}</b> {ceiling === undefined && "(far above)"}
          </Key>
        )}
        {zoomed && <Link to={here({ [zoomName]: undefined })}>Zoom out</Link>}
      </p>
    </>
  );
}
