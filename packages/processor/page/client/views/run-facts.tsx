import type { ComponentChildren } from "preact";
import type { RunRecord } from "../../../../core/index.ts";
import { SHADOW_EVENT } from "../../../../core/trajectory.ts";
import { allTokens } from "../../../../core/usage.ts";
import {
  counted,
  formatCost,
  formatCount,
  formatMoney,
  formatPercent,
  formatRunTime,
  formatSpan,
  formatTime,
  inWords,
} from "../format.ts";
import { Badge, Bar, Name, Tile, Tiles } from "../parts/layout.tsx";
import { Status } from "../parts/runs.tsx";

/** Runs stored by 0.2.0 lack the shadow event. One of those was in shadow mode if the policy acted and it still ended `ok`. */
const inShadow = ({ status, events }: RunRecord) =>
  events.some(
    ({ name }) => name === SHADOW_EVENT || (status === "ok" && name !== "overrun" && name !== "ungated"),
  );

export const ceilingName = (run: RunRecord) => (inShadow(run) ? "Shadow ceiling" : "Ceiling");

export function Facts(run: RunRecord) {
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
    Job: name(run.jobId ?? ""),
    Task: name(run.taskId ?? ""),
    Run: <code>{run.spanId}</code>,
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

export function Totals(run: RunRecord) {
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
      <Tile label="Time" value={formatRunTime(run)}>
        {against(run.durationMs, ceilings.wallClockMs, formatSpan)}
      </Tile>
    </Tiles>
  );
}

export function ShadowNotice(run: RunRecord) {
  if (!inShadow(run)) return null;
  const { shadow } = run;
  return (
    <p class="notice info">
      This run was in shadow mode. Its ceilings were recorded and not enforced, so none of them stopped it.
      {shadow &&
        ` Enforced, it would have been ${shadow.outcome} by ${shadow.cause}, with ${formatMoney(shadow.atStake)} at stake.`}
    </p>
  );
}
