import { useState } from "preact/hooks";
import { counted, cssPercent, formatCount, formatMoney, formatPercent, formatSpan } from "../format.ts";
import { here, Link } from "../location.tsx";
import { Badge, Card, Name } from "../parts/layout.tsx";
import { figure, Table } from "../parts/table.tsx";
import type { WorkerRow } from "../worker-rows.ts";
import { ALL_STEPS } from "./steps.tsx";

const SHOWN_AT_FIRST = 25;
const DEEPEST_INDENT = 8;

export function Workers({ rows }: { rows: WorkerRow[] }) {
  const [limit, setLimit] = useState(SHOWN_AT_FIRST);
  const [run] = rows as [WorkerRow];
  const end = rows.reduce((last, { time }) => Math.max(last, time ? time.startMs + time.durationMs : 0), 1);
  const when = ({ time }: WorkerRow) =>
    time && (
      <span class="bar">
        <i style={{ marginLeft: cssPercent(time.startMs / end), width: cssPercent(time.durationMs / end) }} />
      </span>
    );
  const shown = dearest(rows, limit);
  const left = run.under.filter((row) => !shown.has(row));
  const workers = counted(rows.filter(({ kind }) => kind === "worker").length, "worker");
  return (
    <Card title="Workers" note={`${workers}, dearest first. The rows under a row add up to it.`}>
      <Table<WorkerRow>
        rows={rows.filter((row) => shown.has(row))}
        columns={[
          { title: "Worker", cell: (row) => <RowName {...row} />, class: "lead" },
          { title: "When", cell: when, class: "wide extra" },
          figure("Time", ({ time }) => time && formatSpan(time.durationMs), "extra"),
          figure("Steps", ({ calls }) => formatCount(calls)),
          figure(
            "Failed",
            ({ failures }) => (failures > 0 ? <b class="heavy">{formatCount(failures)}</b> : "–"),
            "extra",
          ),
          figure("Share", ({ cost }) => (run.cost > 0 ? formatPercent(cost / run.cost) : "–"), "muted extra"),
          figure("Cost", ({ cost }) => formatMoney(cost)),
        ]}
      />
      {shown.size < rows.length && (
        <p class="foot">
          {left.length > 0 &&
            `${formatMoney(left.reduce((sum, { cost }) => sum + cost, 0))} went on ${formatCount(left.length)} more. `}
          <button type="button" onClick={() => setLimit(limit * 8)}>
            Show more workers
          </button>
        </p>
      )}
    </Card>
  );
}

/**
 * The dearest rows at any depth. A row costs at least as much as any under it, so none is shown without its parent.
 * The supervisor's own steps and its lost leases are shown however cheap they are.
 */
function dearest(rows: WorkerRow[], limit: number): Set<WorkerRow> {
  const beside = rows.filter(({ depth, kind }) => depth === 1 && kind !== "worker");
  const first = (some: WorkerRow[]) => some.toSorted((a, b) => b.cost - a.cost).slice(0, limit);
  return new Set([...first(rows), ...first(beside)]);
}

function RowName({ id, kind, name, depth }: WorkerRow) {
  const to = here({ ...ALL_STEPS, worker: kind === "run" ? undefined : id });
  return (
    <span
      class={depth > 0 ? "inline branch" : "inline"}
      style={{ "--depth": Math.min(depth, DEEPEST_INDENT) }}
    >
      {kind === "unseen" ? (
        <Name text={name} />
      ) : (
        <span class="badges">
          <Link class="row-link" to={to} reveal="steps">
            <Name text={name} />
          </Link>
          {kind === "lease" && <Badge tone="warn">lost lease</Badge>}
        </span>
      )}
    </span>
  );
}
