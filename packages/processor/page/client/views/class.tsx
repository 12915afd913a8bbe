import type { ComponentChildren } from "preact";
import type { ClassView } from "../../class-views.ts";
import type { LiveView } from "../../live.ts";
import { useApi } from "../api.ts";
import { Histogram, HistogramAxis, HistogramKeys, logScale } from "../charts/histogram.tsx";
import { Key } from "../charts/key.tsx";
import { MedianAndTail } from "../charts/timeline.tsx";
import {
  counted,
  formatCount,
  formatPercent,
  formatPercentile,
  formatRatio,
  formatSpan,
  formatSpend,
  inWords,
} from "../format.ts";
import { filtersOf, Link, pick, type ViewProps } from "../location.tsx";
import { Alerts } from "../parts/alerts.tsx";
import { Filters } from "../parts/filters.tsx";
import { Card, Choice, Tile, Tiles, Title } from "../parts/layout.tsx";
import { Loaded, NoRuns } from "../parts/loaded.tsx";
import { AllRuns, OpenRuns, RunTable, UnknownCost, Unpriced } from "../parts/runs.tsx";
import { figure, Table } from "../parts/table.tsx";
import { Shadow } from "./shadow.tsx";
import { Statuses } from "./statuses.tsx";
import { TailAgainstMedian } from "./tail-against-median.tsx";
import { Versions } from "./versions.tsx";

type ClassFigures = NonNullable<ClassView>;

export function ClassPage({ query }: ViewProps) {
  const taskClass = query.get("class") ?? "";
  const target = { class: taskClass, ...filtersOf(query) };
  const live = useApi<LiveView>("live", target).data;
  const view = useApi<ClassView>("class", { ...target, ...pick(query, ["pathology"]) });
  return (
    <>
      <Title text={taskClass} above={<Link to={filtersOf(query)}>Task classes</Link>}>
        <Filters query={query} />
      </Title>
      <Alerts alerts={live?.alerts ?? []} />
      <Loaded from={view}>
        {(data) =>
          data === null ? (
            <NoRuns query={query} />
          ) : (
            <>
              <Unpriced calls={data.unpricedCalls} />
              <UnknownCost runs={data.unknownCostRuns} />
              <Headline {...data}>
                <Link to={{ view: "spend", ...target }}>Who spent it</Link>
              </Headline>
              <Shadow {...data} />
              {data.timeline.points.some(({ cost }) => cost.p99 > 0) && <Costs {...data} />}
              {data.cost.p99 > data.cost.p50 && <TailAgainstMedian {...data} />}
              <DearestRuns {...data} query={query} />
              <Statuses {...data} among={target} />
              <Versions query={query} among={target} />
              <Spreads {...data} />
            </>
          )
        }
      </Loaded>
      <OpenRuns live={live} query={query} />
    </>
  );
}

const degradedOf = ({ statuses }: ClassFigures) =>
  statuses.find(({ status }) => status === "degraded")?.runs ?? 0;

const Headline = (props: ClassFigures & { children: ComponentChildren }) => (
  <Tiles>
    <Tile label="Ratio" value={formatRatio(props.cost.ratio)}>
      {props.cost.ratio === null
        ? `The median is ${props.runs > props.unknownCostRuns ? "zero" : "unknown"}`
        : "Tail over median"}
    </Tile>
    <Tile label="Median" value={formatPercentile(props, props.cost.p50)}>
      p95 {formatPercentile(props, props.cost.p95)}
    </Tile>
    <Tile label="Tail (p99)" value={formatPercentile(props, props.cost.p99)}>
      {props.runs < 100 ? "Too few runs: the dearest" : `Dearest ${formatPercentile(props, props.cost.max)}`}
    </Tile>
    <Tile label="Runs" value={formatCount(props.runs)}>
      {formatPercent(degradedOf(props) / props.runs)} degraded, {formatPercent(props.refusalRate)} refused a
      step
    </Tile>
    <Tile label="Spend" value={formatSpend(props)}>
      {props.children}
    </Tile>
  </Tiles>
);

function Costs(figures: ClassFigures) {
  const { histogram, timeline } = figures;
  const scale = logScale([figures]);
  const free = histogram.zero > 0 ? ` Not shown: ${counted(histogram.zero, "run")} with no cost.` : "";
  return (
    <div class="pair">
      <Card title="Cost of a run" note={`Cost on a log scale, and runs on a square-root scale.${free}`}>
        <div class="distribution">
          <Histogram of={figures} scale={scale} />
          <HistogramAxis scale={scale} />
        </div>
        <HistogramKeys of={figures} />
      </Card>
      <Card
        title="Over time"
        note={`A point every ${formatSpan(timeline.stepMs)}, in UTC. Drag to narrow the time.`}
      >
        <MedianAndTail timeline={timeline} period={figures.period} />
        <p class="keys">
          <Key tone="median">Median</Key>
          <Key tone="tail">Tail (p99)</Key>
        </p>
      </Card>
    </div>
  );
}

function DearestRuns({ dearest, pathologies, query }: ClassFigures & ViewProps) {
  const found = Object.entries(pathologies)
    .sort((a, b) => b[1] - a[1])
    .map(([kind, runs]) => [kind, `${inWords(kind)} (${formatCount(runs)})`]);
  const choice = (
    <Choice label="Among" name="pathology" options={{ any: "All runs", ...Object.fromEntries(found) }} />
  );
  return (
    <Card
      title="Dearest runs"
      actions={[(found.length > 0 || dearest.length === 0) && choice, <AllRuns query={query} />]}
    >
      <RunTable runs={dearest} query={query} />
    </Card>
  );
}

function Spreads(figures: ClassFigures) {
  const { spreads, cost } = figures;
  const rows = [
    { name: "Cost", format: (value: number) => formatPercentile(figures, value), ...cost },
    { name: "Tokens", format: formatCount, ...spreads.tokens },
    { name: "Time", format: formatSpan, ...spreads.durationMs },
    { name: "Steps", format: formatCount, ...spreads.steps },
    { name: "Fan-out", format: formatCount, ...spreads.fanOut },
  ];
  return (
    <Card title="Distributions">
      <Table<(typeof rows)[number]>
        rows={rows}
        columns={[
          { title: "Per run", cell: (row) => row.name },
          figure("Median", (row) => row.format(row.p50)),
          figure("p95", (row) => row.format(row.p95), "extra"),
          figure("Tail (p99)", (row) => row.format(row.p99)),
          figure("Most", (row) => row.format(row.max), "extra"),
          figure("Ratio", (row) => formatRatio(row.ratio)),
        ]}
      />
    </Card>
  );
}
