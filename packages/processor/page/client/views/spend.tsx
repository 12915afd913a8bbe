import type { Dimension } from "../../../store/index.ts";
import type { SpendView } from "../../views.ts";
import { apiUrl, useApi } from "../api.ts";
import { Key } from "../charts/chart.tsx";
import { DailySpend } from "../charts/daily-spend.tsx";
import {
  counted,
  DAY_MS,
  formatCount,
  formatDate,
  formatMoney,
  formatPercent,
  formatSpend,
  orNone,
} from "../format.ts";
import { filtersOf, go, here, Link, pick, type Target, type ViewProps } from "../location.tsx";
import { Filters } from "../parts/filters.tsx";
import { Bar, Card, Choice, Name, Tile, Tiles, Title } from "../parts/layout.tsx";
import { Loaded, MoreRows, NoRuns } from "../parts/loaded.tsx";
import { UnknownCost } from "../parts/runs.tsx";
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
  if (dimension === "day") return { since: name, until: formatDate(Date.parse(name) + DAY_MS), by: "tenant" };
  if (dimension === "taskClass") return { class: name, by: "model" };
  if (dimension === "model" || dimension === "provider" || dimension === "service") return undefined;
  return { [dimension]: name, by: dimension === "tenant" ? "user" : "taskClass" };
}

export function SpendPage({ query }: ViewProps) {
  const target = { ...filtersOf(query), ...pick(query, ["class", "by", "thenBy", "limit"]) };
  const by = [...new Set([target.by ?? "tenant", target.thenBy])].filter(Boolean).join();
  const asked = { ...target, by, thenBy: undefined };
  const view = useApi<SpendView>("spend", asked);
  const taskClass = query.get("class");
  return (
    <>
      <Title
        text={taskClass === null ? "Spend" : `Spend of ${taskClass}`}
        above={taskClass !== null && <Link to={here({ class: undefined })}>All task classes</Link>}
      >
        <Filters query={query} />
      </Title>
      <Loaded from={view}>
        {(data) =>
          data.runs === 0 ? (
            <NoRuns query={query} />
          ) : (
            <>
              <UnknownCost runs={data.unknownCostRuns} />
              <Totals {...data} />
              <Card
                title="Per day"
                note="By the UTC date on which each run started. Drag to narrow the time."
              >
                <DailySpend days={data.days} />
                <p class="keys">
                  <Key tone="median">Measured</Key>
                  <Key tone="tail">Estimated</Key>
                </p>
              </Card>
              <Groups {...data} csv={apiUrl("spend.csv", asked)} />
            </>
          )
        }
      </Loaded>
    </>
  );
}

const Totals = ({ runs, cost, estimatedCost, unpricedCalls, unpricedTokens }: SpendView) => (
  <Tiles>
    <Tile label="Total" value={formatMoney(cost)}>
      {counted(runs, "finished run")}
    </Tile>
    <Tile label="Measured" value={formatMoney(cost - estimatedCost)}>
      From the usage that providers reported
    </Tile>
    <Tile label="Estimated" value={formatMoney(estimatedCost)}>
      Calls whose usage never came
    </Tile>
    <Tile label="Unpriced" value={counted(unpricedCalls, "call")}>
      {unpricedCalls > 0 ? (
        <span class="warn">{counted(unpricedTokens, "token")} that are in no total</span>
      ) : (
        "Every model has a price"
      )}
    </Tile>
  </Tiles>
);

function Groups({ by, groups, count, cost, priceVersions, csv }: SpendView & { csv: string }) {
  const nameColumn = (dimension: Dimension, at: number): Column<Group> => ({
    title: TITLES[dimension] ?? dimension,
    class: "lead",
    cell({ key }) {
      const target = inside(dimension, key[dimension] ?? "");
      const outer = by.slice(0, at).map((each) => inside(each, key[each] ?? ""));
      const name = <Name text={orNone(key[dimension])} />;
      return target ? (
        <Link to={here({ ...outer[0], ...target, thenBy: undefined, limit: undefined })}>{name}</Link>
      ) : (
        name
      );
    },
  });
  const dearest = Math.max(...groups.map((group) => group.cost.total));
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
      <a class="button" href={csv} download={`spend-by-${by.join("-")}.csv`}>
        Download CSV
      </a>
    </>
  );
  return (
    <Card title="Who spent what" actions={actions}>
      <Table<Group>
        rows={groups}
        columns={[
          ...by.map(nameColumn),
          figure("Total", (group) => <b>{formatSpend(group)}</b>),
          { title: "Share", cell: share, class: "wide extra" },
          figure("Measured", (group) => formatMoney(group.cost.total - group.estimatedCost)),
          figure("Estimated", (group) => (group.estimatedCost > 0 ? formatMoney(group.estimatedCost) : "–")),
          figure("Unpriced", unpriced),
          figure("Runs", (group) => formatCount(group.runs)),
        ]}
      />
      <MoreRows shown={groups.length} count={count} rest="The CSV has them all." />
      <p class="foot">Prices: {priceVersions.join(", ")}</p>
    </Card>
  );
}
