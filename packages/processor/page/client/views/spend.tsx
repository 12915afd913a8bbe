import type { LiveView } from "../../live.ts";
import type { StoredRunList } from "../../run-list.ts";
import type { SpendView } from "../../spend-view.ts";
import { apiUrl, useApi } from "../api.ts";
import { DailySpend } from "../charts/daily-spend.tsx";
import { Key } from "../charts/key.tsx";
import { counted, formatDate, formatMoney } from "../format.ts";
import { filtersOf, here, Link, pick, type ViewProps } from "../location.tsx";
import { Filters } from "../parts/filters.tsx";
import { Card, Tile, Tiles, Title } from "../parts/layout.tsx";
import { Loaded, NoRuns } from "../parts/loaded.tsx";
import { AllRuns, OpenRuns, RunTable, UnknownCost } from "../parts/runs.tsx";
import { formatChange, Groups } from "./spend-groups.tsx";

const DEAREST_RUNS = 10;

const days = ({ firstDay, lastDay }: { firstDay: number; lastDay: number }) =>
  [...new Set([firstDay, lastDay])].map(formatDate).join(" to ");

export function SpendPage({ query }: ViewProps) {
  const target = { ...filtersOf(query), ...pick(query, ["class", "by", "thenBy", "limit"]) };
  const by = [...new Set([target.by ?? "tenant", target.thenBy])].filter(Boolean).join();
  const asked = { ...target, by, thenBy: undefined };
  const view = useApi<SpendView>("spend", asked);
  const among = { ...filtersOf(query), ...pick(query, ["class"]) };
  const live = useApi<LiveView>("live", among).data;
  const dearest = useApi<StoredRunList>("runs", among).data?.runs.slice(0, DEAREST_RUNS);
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
              <Totals {...data} openRuns={live?.openCount ?? 0} />
              <Card
                title="Per day"
                note={`${days(data)}, by the UTC date on which each run started. Drag to narrow the time.`}
              >
                <DailySpend {...data} />
                <p class="keys">
                  <Key tone="median">Measured</Key>
                  <Key tone="tail">Estimated</Key>
                </p>
              </Card>
              <Groups {...data} csv={apiUrl("spend.csv", asked)} />
              {dearest && (
                <Card title="Dearest runs" actions={<AllRuns query={query} />}>
                  <RunTable runs={dearest} query={query} />
                </Card>
              )}
            </>
          )
        }
      </Loaded>
      <OpenRuns live={live} query={query} />
    </>
  );
}

const Totals = ({
  runs,
  cost,
  estimatedCost,
  unpricedCalls,
  unpricedTokens,
  before,
  openRuns,
}: SpendView & { openRuns: number }) => (
  <Tiles>
    <Tile label="Total" value={formatMoney(cost)}>
      {counted(runs, "finished run")}
      {openRuns > 0 && <span class="warn">, and {counted(openRuns, "open run")} not counted yet</span>}
    </Tile>
    {before && (
      <Tile label="Change" value={formatChange(cost, before.cost)}>
        From {formatMoney(before.cost)} in {days(before)}
      </Tile>
    )}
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
