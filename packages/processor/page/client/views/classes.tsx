import type { ClassesView } from "../../class-views.ts";
import type { LiveView } from "../../live.ts";
import { useApi } from "../api.ts";
import { Histogram, HistogramAxis, HistogramKeys, logScale } from "../charts/histogram.tsx";
import {
  counted,
  formatCount,
  formatMoney,
  formatPercent,
  formatPercentile,
  formatRatio,
  formatSpend,
} from "../format.ts";
import { filtersOf, here, Link, pick, type ViewProps } from "../location.tsx";
import { Alerts } from "../parts/alerts.tsx";
import { Filters } from "../parts/filters.tsx";
import { FindByName } from "../parts/find-by-name.tsx";
import { Badge, Card, Choice, Name, Title } from "../parts/layout.tsx";
import { isFiltered, Loaded, MoreRows, NoRuns } from "../parts/loaded.tsx";
import { OpenRuns, UnknownCost } from "../parts/runs.tsx";
import { figure, Table } from "../parts/table.tsx";
import { FirstSpan } from "./first-span.tsx";

type Row = ClassesView["classes"][number];

/** The ratio at which the processor alerts unless told otherwise. */
const HEAVY_TAIL = 10;

export function ClassesPage({ query }: ViewProps) {
  const filters = filtersOf(query);
  const live = useApi<LiveView>("live", filters).data;
  const view = useApi<ClassesView>("classes", { ...filters, ...pick(query, ["order", "find", "limit"]) });
  if (view.data?.runs === 0 && !view.stale && !view.error && live?.openCount === 0 && !isFiltered(query)) {
    return <FirstSpan intake={live.intake} />;
  }
  return (
    <>
      <Title text="Task classes">
        <Filters query={query} />
      </Title>
      <Alerts alerts={live?.alerts ?? []} />
      <UnknownCost runs={view.data?.unknownCostRuns ?? 0} />
      <Loaded from={view}>
        {(data) =>
          data.runs === 0 ? <NoRuns query={query} /> : <Ranking {...data} query={query} live={live} />
        }
      </Loaded>
      <OpenRuns live={live} query={query} />
    </>
  );
}

function Ranking(props: ClassesView & ViewProps & { live: LiveView | undefined }) {
  const { classes, count, runs, cost, query, live } = props;
  const alerting = new Set(live?.alerts.map(({ taskClass }) => taskClass));
  const scale = logScale(classes);
  const name = ({ key: { taskClass = "" } }: Row) => (
    <span class="inline">
      <Link class="row-link" to={{ class: taskClass, ...filtersOf(query) }}>
        <Name text={taskClass} />
      </Link>
      {alerting.has(taskClass) && <Badge tone="bad">alert</Badge>}
    </span>
  );
  const ratio = ({ cost: { ratio } }: Row) => (
    <b class={(ratio ?? 0) >= HEAVY_TAIL ? "heavy" : undefined}>{formatRatio(ratio)}</b>
  );
  const spend = (row: Row) => (
    <>
      {formatSpend(row)}
      {row.unpricedCalls > 0 && <small class="warn">+ {formatCount(row.unpricedCalls)} unpriced</small>}
    </>
  );
  const actions = (
    <>
      <FindByName label="Find a task class" query={query} />
      <Choice label="Rank by" name="order" options={{ ratio: "Ratio", spend: "Spend" }} />
    </>
  );
  const note = (
    <>
      {counted(runs, "run")} cost {formatMoney(cost)}. The ratio is the tail (p99) over the median.{" "}
      {live && live.openCount > 0 && (
        <Link to={here({})} reveal="open-runs">
          {counted(live.openCount, "run is", "runs are")} still open.
        </Link>
      )}
    </>
  );
  return (
    <Card title="Cost of a run" note={note} actions={actions}>
      {count === 0 ? (
        <p class="nothing">No task class has that in its name.</p>
      ) : (
        <Table<Row>
          rows={classes}
          columns={[
            { title: "Task class", cell: name, class: "lead own-line" },
            figure("Ratio", ratio),
            {
              title: <HistogramAxis scale={scale} />,
              cell: (row) => <Histogram of={row} scale={scale} />,
              class: "wide plot own-line",
            },
            figure("Median", (row) => formatPercentile(row, row.cost.p50)),
            figure("Tail", (row) => formatPercentile(row, row.cost.p99)),
            figure("Runs", (row) => formatCount(row.runs), "extra"),
            figure("Refused", (row) => (row.refusalRate ? formatPercent(row.refusalRate) : "–"), "extra"),
            figure("Spend", spend),
          ]}
        />
      )}
      <MoreRows shown={classes.length} count={count} rest="Find the others by name." />
      <HistogramKeys />
    </Card>
  );
}
