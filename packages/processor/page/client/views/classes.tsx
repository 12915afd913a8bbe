import type { LiveView } from "../../live.ts";
import type { ClassesView } from "../../views.ts";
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
import { filtersOf, go, here, Link, pick, type ViewProps } from "../location.tsx";
import { Alerts } from "../parts/alerts.tsx";
import { Filters } from "../parts/filters.tsx";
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
  const alerting = new Set(live?.alerts.map(({ taskClass }) => taskClass));
  return (
    <>
      <Title text="Task classes">
        <Filters query={query} />
      </Title>
      <Alerts alerts={live?.alerts ?? []} />
      <UnknownCost runs={view.data?.unknownCostRuns ?? 0} />
      <Loaded from={view}>
        {(data) =>
          data.runs === 0 ? <NoRuns query={query} /> : <Ranking {...data} query={query} alerting={alerting} />
        }
      </Loaded>
      <OpenRuns live={live} query={query} />
    </>
  );
}

function Ranking({
  classes,
  count,
  runs,
  cost,
  query,
  alerting,
}: ClassesView & ViewProps & { alerting: Set<string> }) {
  const scale = logScale(classes, 7);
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
      <input
        type="search"
        aria-label="Find a task class"
        placeholder="Find a task class"
        value={query.get("find") ?? ""}
        onInput={(event) => go(here({ find: event.currentTarget.value || undefined }), { replace: true })}
      />
      <Choice label="Rank by" name="order" options={{ ratio: "Ratio", spend: "Spend" }} />
    </>
  );
  return (
    <Card
      title="Cost of a run"
      note={`${counted(runs, "run")} cost ${formatMoney(cost)}. The ratio is the tail (p99) over the median.`}
      actions={actions}
    >
      {count === 0 ? (
        <p class="nothing">No task class has that in its name.</p>
      ) : (
        <Table<Row>
          rows={classes}
          columns={[
            { title: "Task class", cell: name, class: "lead" },
            figure("Ratio", ratio),
            {
              title: <HistogramAxis scale={scale} />,
              cell: (row) => <Histogram of={row} scale={scale} />,
              class: "wide plot",
            },
            figure("Median", (row) => formatPercentile(row, row.cost.p50), "extra"),
            figure("Tail", (row) => formatPercentile(row, row.cost.p99), "extra"),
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
