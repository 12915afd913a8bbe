import type { Dimension } from "../../../store/index.ts";
import type { SpendView } from "../../spend-view.ts";
import { counted, formatCount, formatMoney, formatPercent, formatSpend, orNone } from "../format.ts";
import { go, here, Link, type Target } from "../location.tsx";
import { Bar, Card, Choice, Name } from "../parts/layout.tsx";
import { MoreRows } from "../parts/loaded.tsx";
import { type Column, figure, Table } from "../parts/table.tsx";

type Group = SpendView["groups"][number];

const TITLES: Partial<Record<Dimension, string>> = {
  tenant: "Tenant",
  user: "User",
  model: "Model",
  provider: "Provider",
  day: "Day",
  taskClass: "Task class",
  entryPoint: "Entry point",
  serviceVersion: "Version",
};

/** Where a group's name leads: to its own spend, split one level further. */
function inside(dimension: Dimension, name: string): Target | undefined {
  if (dimension === "day") return { since: name, until: name, by: "tenant" };
  if (dimension === "taskClass") return { class: name, by: "model" };
  if (dimension === "model" || dimension === "provider" || dimension === "service") return undefined;
  return { [dimension]: name, by: dimension === "tenant" ? "user" : "taskClass" };
}

export function formatChange(cost: number, before: number | undefined): string {
  if (before === undefined || cost === before) return before ? "0%" : "–";
  return before === 0 ? "new" : `${cost < before ? "−" : "+"}${formatPercent(Math.abs(cost / before - 1))}`;
}

/** With two dimensions, each subtotal is followed by its parts. */
function withSubtotals({ by: [outer], groups, subtotals }: SpendView): Group[] {
  if (!outer) return groups;
  const parts = new Set(groups);
  const take = ({ key }: Group) =>
    groups.filter((group) => group.key[outer] === key[outer] && parts.delete(group));
  return [...subtotals.flatMap((subtotal) => [subtotal, ...take(subtotal)]), ...parts];
}

export function Groups(view: SpendView & { csv: string }) {
  const { by, groups, subtotals, count, cost, priceVersions, csv, csvName } = view;
  const rows = withSubtotals(view);
  const names: Column<Group> = {
    title: by.map((dimension) => TITLES[dimension] ?? dimension).join(" / "),
    class: "lead own-line",
    cell({ key }) {
      const path = by.filter((dimension) => dimension in key);
      const targets = path.map((dimension) => inside(dimension, key[dimension] ?? ""));
      const underSubtotal =
        path.length > 1 && subtotals.some((each) => by[0] && each.key[by[0]] === key[by[0]]);
      const name = (
        <Name
          text={path
            .slice(underSubtotal ? 1 : 0)
            .map((each) => orNone(key[each]))
            .join(" / ")}
        />
      );
      const to = here(Object.assign({}, ...targets, { thenBy: undefined, limit: undefined }));
      return targets.at(-1) ? <Link to={to}>{name}</Link> : name;
    },
  };
  const dearest = Math.max(...rows.map((group) => group.cost.total));
  const share = (group: Group) => (
    <span class="inline">
      <Bar share={group.cost.total / dearest} />
      <span class="share">{formatPercent(cost > 0 ? group.cost.total / cost : 0)}</span>
    </span>
  );
  const unpriced = ({ unpricedCalls }: Group) =>
    unpricedCalls > 0 ? <span class="warn">{counted(unpricedCalls, "call")}</span> : "–";
  const actions = (
    <>
      <Choice label="By" name="by" options={TITLES} />
      <select
        aria-label="Then by"
        value={by[1] ?? ""}
        onChange={(event) => go(here({ thenBy: event.currentTarget.value || undefined }))}
      >
        <option value="">then by…</option>
        {Object.entries(TITLES).map(
          ([dimension, title]) =>
            dimension !== by[0] && <option value={dimension}>then by {title.toLowerCase()}</option>,
        )}
      </select>
      <a class="button" href={csv} download={csvName}>
        Download CSV
      </a>
    </>
  );
  return (
    <Card title="Who spent what" actions={actions}>
      <Table<Group>
        rows={rows}
        rowClass={(row) => (subtotals.includes(row) ? "subtotal" : subtotals.length > 0 ? "part" : undefined)}
        columns={[
          names,
          figure("Total", (group) => <b>{formatSpend(group)}</b>),
          rows.some((row) => row.before !== undefined) &&
            figure("Change", (row) => formatChange(row.cost.total, row.before)),
          { title: "Share", cell: share, class: "wide extra" },
          figure("Measured", (group) => formatMoney(group.cost.total - group.estimatedCost), "extra"),
          figure(
            "Estimated",
            (group) => (group.estimatedCost > 0 ? formatMoney(group.estimatedCost) : "–"),
            "extra",
          ),
          figure("Unpriced", unpriced, groups.some((group) => group.unpricedCalls > 0) ? "" : "extra"),
          figure("Runs", (group) => formatCount(group.runs)),
        ]}
      />
      <MoreRows shown={groups.length} count={count} rest="The CSV has them all." />
      <p class="foot">Prices: {priceVersions.join(", ")}</p>
    </Card>
  );
}
