import { toNanos } from "../../../../core/money.ts";
import type { LimitUse, OpenRun } from "../../../../pool/index.ts";
import type { ControlView } from "../../../control/index.ts";
import { useApi } from "../api.ts";
import { formatCount, formatMoney, formatTime, inWords } from "../format.ts";
import { Link, pick, type ViewProps } from "../location.tsx";
import { Action, ActionsAreOff, RunActions } from "../parts/actions.tsx";
import { FindByName } from "../parts/find-by-name.tsx";
import { Badge, Bar, Card, Name, Title } from "../parts/layout.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { figure, Table } from "../parts/table.tsx";

type InPool = Extract<ControlView, { pool: string }>;

const NEARLY_FULL = 0.8;

/** JSON has null for an amount without end. */
const money = (usd: number | null | undefined) =>
  typeof usd === "number" ? formatMoney(toNanos(usd)) : "none";
const time = (iso: string) => formatTime(Date.parse(iso));

export function ControlPage({ query }: ViewProps) {
  const view = useApi<ControlView>("control", pick(query, ["find"]));
  return (
    <>
      <Title text="Limits and live runs">
        <FindByName label="Find by name" query={query} />
      </Title>
      <Loaded from={view}>
        {(data) =>
          data.pool === undefined ? (
            <p class="nothing">
              The policy has no <code>limits</code>, <code>control</code> or <code>atCeiling: ask</code>, so
              agents share no pool.
            </p>
          ) : (
            <>
              <Runs {...data} />
              {data.stops.length > 0 && <Stops {...data} />}
              <Limits {...data} />
              {data.actions.length > 0 && <LatestActions {...data} />}
              <p class="foot">
                The pool is {data.pool}. Times are in UTC. {!data.canAct && <ActionsAreOff />}
              </p>
            </>
          )
        }
      </Loaded>
    </>
  );
}

const Rest = ({ count, rows }: { count: number; rows: unknown[] }) =>
  rows.length < count ? (
    <p class="foot">
      {formatCount(rows.length)} of {formatCount(count)}. Find the others by name.
    </p>
  ) : null;

const Runs = ({ runs, canAct }: InPool) => (
  <Card title="Live runs" note={runs.count === 0 ? "None is open." : "The paused first, then the dearest."}>
    {runs.count > 0 && (
      <Table<OpenRun>
        rows={runs.rows}
        rowKey={({ runId }) => runId}
        columns={[
          {
            title: "Task class",
            class: "names own-line",
            cell: ({ taskClass }) => <Name text={taskClass} />,
          },
          {
            title: "Run",
            cell: ({ runId, traceId }) => (
              <Link to={{ trace: traceId, span: runId }}>{runId.slice(0, 8)}</Link>
            ),
          },
          { title: "Tenant", cell: ({ tenant }) => <Name text={tenant} />, class: "names extra" },
          { title: "Started", cell: ({ startedAt }) => time(startedAt), class: "extra" },
          figure("Spent", ({ usd }) => money(usd)),
          figure("Ceiling", ({ ceilingUsd }) => money(ceilingUsd)),
          {
            title: "State",
            class: "own-line",
            cell: ({ pausedUntil }) =>
              pausedUntil ? <Badge tone="warn">Paused until {time(pausedUntil).slice(11)}</Badge> : "Open",
          },
          canAct && { title: "Act", cell: (run) => <RunActions {...run} />, class: "own-line" },
        ]}
      />
    )}
    <Rest {...runs} />
  </Card>
);

const Stops = ({ stops, canAct }: InPool) => (
  <Card title="Stops" note="New runs of these are refused.">
    <Table<InPool["stops"][number]>
      rows={stops}
      rowKey={({ id }) => id}
      columns={[
        { title: "Stopped", cell: ({ target }) => <Name text={target} />, class: "wide own-line" },
        { title: "Since", cell: ({ at }) => time(at) },
        canAct && {
          title: "Act",
          class: "own-line",
          cell: ({ id }) => <Action label="Resume" action="resume" target={{ stop: id }} />,
        },
      ]}
    />
  </Card>
);

const limitOf = ({ per, name, window, taskClass }: LimitUse) => ({ per, name, window, class: taskClass });

function Use({ usd, spentUsd }: LimitUse) {
  const share = usd ? spentUsd / usd : 0;
  return (
    <span class="meter">
      <Bar share={share} tone={share >= NEARLY_FULL ? "tail" : ""} />
    </span>
  );
}

const Limits = ({ limits, canAct }: InPool) => (
  <Card
    title="Limits"
    note={limits.count === 0 ? "Nothing is spent under a limit in its current window." : "The fullest first."}
  >
    {limits.count > 0 && (
      <Table<LimitUse>
        rows={limits.rows}
        rowKey={(use) => JSON.stringify(limitOf(use))}
        columns={[
          { title: "Name", cell: ({ name }) => <Name text={name} />, class: "own-line" },
          {
            title: "Limit",
            class: "own-line muted",
            cell: ({ per, window, taskClass }) => (
              <Name text={`${per}, ${window}${taskClass ? `, in ${taskClass}` : ""}`} />
            ),
          },
          { title: "Use", cell: Use, class: "wide extra" },
          figure("Amount", ({ usd }) => money(usd)),
          figure("Spent", ({ spentUsd, estimatedUsd }) => (
            <>
              {money(spentUsd)}
              {estimatedUsd > 0 && <small class="muted">{money(estimatedUsd)} estimated</small>}
            </>
          )),
          figure("Left", ({ remainingUsd }) => money(remainingUsd)),
          { title: "Resets", cell: ({ resetsAt }) => time(resetsAt).slice(0, 16), class: "extra" },
          canAct && {
            title: "Act",
            class: "own-line",
            cell: (use) => <Action label="Top up" action="top-up" target={limitOf(use)} withUsd />,
          },
        ]}
      />
    )}
    <Rest {...limits} />
  </Card>
);

const LatestActions = ({ actions }: InPool) => (
  <Card title="Latest actions">
    <Table<InPool["actions"][number]>
      rows={actions}
      columns={[
        { title: "Time", cell: ({ at }) => time(at), class: "own-line muted" },
        { title: "Action", cell: ({ action }) => inWords(action) },
        { title: "Of", cell: ({ target }) => <Name text={target} />, class: "wide own-line" },
        figure("Amount", ({ usd }) => (usd === undefined ? "" : money(usd))),
        { title: "Origin", cell: ({ origin }) => <Name text={origin} />, class: "extra" },
      ]}
    />
  </Card>
);
