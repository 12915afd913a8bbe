import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Finding, RunRecord } from "../../../../core/index.ts";
import { SHADOW_EVENT } from "../../../../core/trajectory.ts";
import { allTokens } from "../../../../core/usage.ts";
import type { LiveView } from "../../live.ts";
import { useApi } from "../api.ts";
import { CostCurve } from "../charts/cost-curve.tsx";
import {
  counted,
  formatCost,
  formatCount,
  formatMoney,
  formatPercent,
  formatSpan,
  formatTime,
  inWords,
  shorten,
} from "../format.ts";
import { filtersOf, here, Link, pick, type ViewProps } from "../location.tsx";
import { Badge, Bar, Card, Choice, Name, Tile, Tiles, Title } from "../parts/layout.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { RunControl } from "../parts/run-control.tsx";
import { Status, UnknownCost, Unpriced } from "../parts/runs.tsx";
import { kindShares, numberSteps } from "../trajectory.ts";
import { workerNames, workerRows } from "../worker-rows.ts";
import { ALL_STEPS, Steps } from "./steps.tsx";
import { Workers } from "./workers.tsx";

const CAVEATS: Partial<Record<RunRecord["status"], string>> = {
  open: "This run is still going. Its ceilings and ladder rungs are known when it ends.",
  incomplete: "The run's own span never came, so its process may have crashed. These are the steps that did.",
};

export function RunPage({ query }: ViewProps) {
  const view = useApi<RunRecord>("run", pick(query, ["trace", "span"]));
  const run = view.data;
  const filters = filtersOf(query);
  const above = (
    <>
      <Link to={filters}>Task classes</Link>
      {run && (
        <Link to={{ class: run.taskClass, ...filters }}>
          <Name text={run.taskClass} />
        </Link>
      )}
    </>
  );
  return (
    <>
      <Title text={`Run ${(run?.spanId ?? "").slice(0, 8)}`} above={above}>
        {run && <TraceLink {...run} />}
      </Title>
      {run?.status === "open" && <RunControl runId={run.spanId} />}
      <Loaded from={view}>{(data) => <Run run={data} query={query} />}</Loaded>
    </>
  );
}

function TraceLink({ taskClass, traceId }: RunRecord) {
  const live = useApi<LiveView>("live", { class: taskClass }).data;
  if (!live) return null;
  return live.traceUrl ? (
    <a class="button" href={live.traceUrl.replaceAll("{traceId}", traceId)} target="_blank" rel="noreferrer">
      Open the trace ↗
    </a>
  ) : (
    <p class="muted">
      Set <code>alerts.traceUrl</code> to link to Jaeger or Tempo.
    </p>
  );
}

function Run({ run, query }: ViewProps & { run: RunRecord }) {
  const { steps, shares, names, rows } = useMemo(() => {
    const names = workerNames(run);
    return { steps: numberSteps(run), shares: kindShares(run.steps), names, rows: workerRows(run, names) };
  }, [run]);
  const unseen = run.cost - (steps.at(-1)?.running ?? 0);
  const axes = <Choice label="Against" name="axis" options={{ steps: "Steps", time: "Time" }} />;
  const note = `By step kind. Drag to zoom, and double-click to zoom out.${
    unseen > run.cost / 1000 ? ` Another ${formatMoney(unseen)} went on steps whose spans did not come.` : ""
  }`;
  return (
    <>
      <Facts {...run} />
      {CAVEATS[run.status] && <p class="notice info">{CAVEATS[run.status]}</p>}
      {inShadow(run) && (
        <p class="notice info">
          This run was in shadow mode. Its ceilings were recorded and not enforced, so none of them stopped
          it.
        </p>
      )}
      <Unpriced calls={run.unpricedCalls} />
      <UnknownCost runs={run.costUnknown ? 1 : 0} />
      <Totals {...run} />
      {run.pathologies.length > 0 && <Findings findings={run.pathologies} />}
      {shares.length > 0 && (
        <Card title="Cumulative cost" note={note} actions={axes}>
          <CostCurve run={run} steps={steps} shares={shares} ceilingName={ceilingName(run)} query={query} />
        </Card>
      )}
      {rows.length > 1 && <Workers rows={rows} />}
      {steps.length > 0 ? (
        <Steps run={run} steps={steps} shares={shares} names={names} rows={rows} query={query} />
      ) : (
        <p class="nothing">
          {run.modelCalls + run.toolCalls > 0
            ? "Only this run's totals are known. Its steps are no longer kept, were not sampled, or have not come."
            : "This run took no steps."}
        </p>
      )}
    </>
  );
}

/** A run stored by 0.2.0 has no mark, but an enforced one that meets a rung or a refusal is no longer `ok`. */
const inShadow = ({ status, events }: RunRecord) =>
  events.some(
    ({ name }) => name === SHADOW_EVENT || (status === "ok" && name !== "overrun" && name !== "ungated"),
  );

const ceilingName = (run: RunRecord) => (inShadow(run) ? "Shadow ceiling" : "Ceiling");

function Facts(run: RunRecord) {
  const name = (text: string) => text && <Name text={text} />;
  const facts: Record<string, ComponentChildren> = {
    Status: (
      <span class="inline">
        <Status {...run} />
        {inShadow(run) && <Badge tone="info">shadow</Badge>}
      </span>
    ),
    Started: `${formatTime(run.startedAt)} UTC`,
    Tenant: name(run.tenant),
    User: name(run.user),
    "Entry point": name(run.entryPoint),
    Service: name(`${run.service} ${run.serviceVersion}`.trim()),
    Success: run.success === undefined ? "" : formatPercent(run.success),
    Trace: <code>{run.traceId}</code>,
    [inShadow(run) ? "Policy events (shadow mode, not enforced)" : "Policy events"]: run.events
      .filter(({ name }) => name !== SHADOW_EVENT)
      .map(({ name }) => inWords(name))
      .join(" → "),
  };
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

function Totals(run: RunRecord) {
  const against = (used: number, ceiling: number | undefined, format: (value: number) => string) =>
    ceiling !== undefined && (
      <span class="meter">
        <Bar share={used / ceiling} tone={used >= 0.9 * ceiling ? "ceiling" : ""} />
        {ceilingName(run)} {format(ceiling)}
      </span>
    );
  const { ceilings, tokens } = run;
  return (
    <Tiles>
      <Tile label="Cost" value={formatCost(run)}>
        {against(run.cost, ceilings.usd, formatMoney)}
        {run.estimatedCost > 0 && <span>{formatMoney(run.estimatedCost)} of it estimated</span>}
      </Tile>
      <Tile label="Tokens" value={formatCount(allTokens(tokens))}>
        {against(allTokens(tokens), ceilings.tokens, formatCount)}
        {formatCount(tokens.cacheRead)} cached, {formatCount(tokens.output + tokens.reasoning)} out
      </Tile>
      <Tile label="Model calls" value={formatCount(run.modelCalls)}>
        {counted(run.reflections, "reflection pass", "reflection passes")}
      </Tile>
      <Tile label="Tool calls" value={formatCount(run.toolCalls)}>
        {against(run.toolCalls, ceilings.toolCalls, formatCount)}
      </Tile>
      <Tile label="Retries" value={formatCount(run.retries)}>
        {counted(run.refusals, "step")} refused
      </Tile>
      <Tile label="Time" value={formatSpan(run.durationMs)}>
        {against(run.durationMs, ceilings.wallClockMs, formatSpan)}
      </Tile>
    </Tiles>
  );
}

const Findings = ({ findings }: { findings: Finding[] }) => (
  <section class="notices" aria-label="Pathologies">
    {findings.map(({ kind, subject, message, steps }, index) => (
      <article class="notice warn">
        <Badge tone="warn">{inWords(kind)}</Badge>
        <p>{message.replaceAll(subject, () => shorten(subject))}</p>
        {steps.length > 0 && (
          <Link class="aside" to={here({ ...ALL_STEPS, finding: String(index) })} reveal="steps">
            Show its {counted(steps.length, "step")}
          </Link>
        )}
      </article>
    ))}
  </section>
);
