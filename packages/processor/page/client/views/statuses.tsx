import type { StoredRunList } from "../../run-list.ts";
import { formatCount, formatMoney, formatPercent } from "../format.ts";
import { Link, type Target } from "../location.tsx";
import { Bar, Card } from "../parts/layout.tsx";
import { Status } from "../parts/runs.tsx";
import { figure, Table } from "../parts/table.tsx";

type Row = StoredRunList["statuses"][number];

/** How runs ended. Each row leads to its runs, `among` those of the view. */
export function Statuses({ statuses, runs, among }: { statuses: Row[]; runs: number; among: Target }) {
  const link = ({ status }: Row) => (
    <Link class="row-link" to={{ view: "runs", ...among, status }}>
      <Status status={status} exceeded="" />
    </Link>
  );
  return (
    <Card title="Runs by status">
      <Table<Row>
        rows={statuses}
        columns={[
          { title: "Status", cell: link },
          figure("Runs", (row) => formatCount(row.runs)),
          figure("Share", (row) => formatPercent(row.runs / runs)),
          { title: "", cell: (row) => <Bar share={row.runs / runs} />, class: "wide extra" },
          figure("Spend", (row) => formatMoney(row.cost)),
        ]}
      />
    </Card>
  );
}
