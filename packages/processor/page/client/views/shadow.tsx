import type { ClassView } from "../../class-views.ts";
import { formatCount, formatMoney, formatPercent, inWords } from "../format.ts";
import { Card, Name } from "../parts/layout.tsx";
import { figure, Table } from "../parts/table.tsx";

/** What enforcement would have done to a class's runs in shadow mode. */
export function Shadow({ shadow, runs }: NonNullable<ClassView>) {
  if (shadow.length === 0) return null;
  return (
    <Card
      title="In shadow mode"
      note="At stake is what these runs spent from the first step that would have been changed or refused."
    >
      <Table<(typeof shadow)[number]>
        rows={shadow}
        columns={[
          { title: "Would be", cell: (row) => inWords(row.outcome) },
          { title: "By", cell: (row) => <Name text={row.cause} />, class: "wide" },
          figure("Runs", (row) => formatCount(row.runs)),
          figure("Share", (row) => formatPercent(row.runs / runs), "extra"),
          figure("At stake", (row) => formatMoney(row.atStake)),
        ]}
      />
    </Card>
  );
}
