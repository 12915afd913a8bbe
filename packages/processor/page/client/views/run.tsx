import { useMemo } from "preact/hooks";
import type { Finding, RunRecord } from "../../../../core/index.ts";
import type { LiveView } from "../../live.ts";
import { useApi } from "../api.ts";
import { CostCurve } from "../charts/cost-curve.tsx";
import { counted, formatMoney, inWords, shorten } from "../format.ts";
import { filtersOf, here, Link, pick, type ViewProps } from "../location.tsx";
import { Badge, Card, Choice, Name, Title } from "../parts/layout.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { RunControl } from "../parts/run-control.tsx";
import { UnknownCost, Unpriced } from "../parts/runs.tsx";
import { kindShares, numberSteps } from "../trajectory.ts";
import { workerNames, workerRows } from "../worker-rows.ts";
import { ceilingName, Facts, ShadowNotice, Totals } from "./run-facts.tsx";
import { ALL_STEPS, Steps } from "./steps.tsx";
import { Workers } from "./workers.tsx";

const CAVEATS: Partial<Record<RunRecord["status"], string>> = {
  open: "This run has not ended. What the policy did to it is shown when it has.",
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
      <ShadowNotice {...run} />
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
