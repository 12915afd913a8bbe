import type { RunSummary } from "../../../../core/index.ts";
import type { LiveView } from "../../live.ts";
import type { RunRow } from "../../run-row.ts";
import { useApi } from "../api.ts";
import { counted, formatCost, formatCount, formatRunTime, formatTime, inWords } from "../format.ts";
import { filtersOf, Link, pick, type ViewProps } from "../location.tsx";
import { Badge, Card, Name } from "./layout.tsx";
import { figure, Table } from "./table.tsx";

const TONES: Record<RunSummary["status"], string> = {
  ok: "good",
  degraded: "warn",
  exhausted: "bad",
  error: "bad",
  incomplete: "",
  open: "info",
};

export const Status = ({ status, exceeded }: Pick<RunSummary, "status" | "exceeded">) => (
  <Badge tone={TONES[status]}>{exceeded ? `${status}: ${exceeded}` : status}</Badge>
);

export const Unpriced = ({ calls }: { calls: number }) =>
  calls === 0 ? null : (
    <p class="notice warn">
      <span>
        The costs here leave out {counted(calls, "call")} with no known price. Give the model a price under{" "}
        <code>models</code> in the policy.
      </span>
    </p>
  );

export const UnknownCost = ({ runs }: { runs: number }) =>
  runs === 0 ? null : (
    <p class="notice warn">
      <span>
        No span shows the model calls of {counted(runs, "run")}, so that cost is unknown and in no figure
        here. Instrument the model's SDK too.
      </span>
    </p>
  );

interface RunTableProps extends ViewProps {
  runs: RunRow[];
  /** The ids of the runs that wait for a grant. */
  paused?: string[] | undefined;
}

export function RunTable({ runs, query, paused }: RunTableProps) {
  const link = (run: RunRow) => (
    <Link class="row-link" to={{ trace: run.traceId, span: run.spanId, ...filtersOf(query) }}>
      {formatCost(run)}
    </Link>
  );
  const status = (run: RunRow) => (
    <span class="badges">
      {paused?.includes(run.spanId) ? <Badge tone="warn">paused</Badge> : <Status {...run} />}
      {run.shadow && <Badge tone="info">shadow: would be {run.shadow.outcome}</Badge>}
      {run.unpricedCalls > 0 && <Badge tone="warn">unpriced</Badge>}
      {run.pathologies.map((kind) => (
        <Badge tone="warn">{inWords(kind)}</Badge>
      ))}
    </span>
  );
  const whose = ({ tenant, user }: RunRow) => (
    <>
      <Name text={tenant} />
      <small class="muted">
        <Name text={user} />
      </small>
    </>
  );
  return (
    <Table<RunRow>
      class="runs"
      rows={runs}
      columns={[
        figure("Cost", link),
        !query.has("class") && {
          title: "Task class",
          cell: (run) => <Name text={run.taskClass} />,
          class: "names",
        },
        query.has("id") && {
          title: "Id",
          cell: (run) => <Name text={run.jobId ?? run.traceId} />,
          class: "names",
        },
        { title: "Status", cell: status },
        runs.some((run) => run.tenant || run.user) && {
          title: "Tenant and user",
          cell: whose,
          class: "names extra",
        },
        figure("Steps", (run) => formatCount(run.modelCalls + run.toolCalls), "extra"),
        figure("Time", formatRunTime, "extra"),
        figure(
          "Started (UTC)",
          (run) => formatTime(run.startedAt),
          query.has("class") ? "muted" : "muted extra",
        ),
      ]}
    />
  );
}

export const OpenRunTable = (props: ViewProps & { runs: RunRow[] }) => (
  <RunTable {...props} paused={useApi<string[]>("control/paused", {}).data} />
);

/** Leads to the list of the runs that the present view is about. */
export const AllRuns = ({ query, status }: ViewProps & { status?: "open" }) => (
  <Link to={{ view: "runs", ...filtersOf(query), ...pick(query, ["class"]), status }}>
    List all {status} runs
  </Link>
);

export function OpenRuns({ live, query }: ViewProps & { live: LiveView | undefined }) {
  if (!live?.openCount) return null;
  const count = counted(live.openCount, "run is", "runs are");
  const which = live.openCount > live.dearestOpen.length ? " These have spent the most." : "";
  return (
    <Card
      id="open-runs"
      title="Open runs"
      note={`${count} still going, and in no other figure yet.${which}`}
      actions={<AllRuns query={query} status="open" />}
    >
      <OpenRunTable runs={live.dearestOpen} query={query} />
    </Card>
  );
}
