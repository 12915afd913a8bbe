import { type Attributes, SpanStatusCode } from "@opentelemetry/api";
import { ATTR_ERROR_TYPE } from "@opentelemetry/semantic-conventions";
import { ATTR, EVENT_PREFIX, fanOutOf, GEN_AI, tokensOf, toUsd, USD } from "../../core/index.ts";
import type { Run } from "./run.ts";

/** Names the run on each of its spans, so that a run that is still open, or never ends, can be placed. */
export function runAttributes(run: Run): Attributes {
  const { taskClass, tenant, user, entryPoint } = run.labels;
  const attributes: Attributes = { [ATTR.runId]: run.id, [ATTR.taskClass]: taskClass };
  const { rootRunId = run.root.id, traceId = run.root.traceId } = run.root.borrowed?.lease ?? {};
  if (rootRunId !== run.id) attributes[ATTR.rootRunId] = rootRunId;
  if (traceId !== run.traceId) attributes[ATTR.rootTraceId] = traceId;
  if (tenant) attributes[ATTR.tenant] = tenant;
  if (user) attributes[ATTR.user] = user;
  if (entryPoint) attributes[ATTR.entryPoint] = entryPoint;
  return attributes;
}

/** An error's class. Its message may quote a prompt, so that is never recorded. */
export const errorType = (error: unknown): string => (error instanceof Error ? error.name : "_OTHER");

const finite = (ceiling: number) => (ceiling === Infinity ? undefined : ceiling);

/** Writes the run's totals, shape, ceilings and outcome, and ends its span. */
export function endRunSpan(run: Run, failure: { error: unknown } | undefined, time: number): void {
  const { span, ledger, totals } = run;
  const { outcome, enforced, policy } = ledger;
  const tokens = tokensOf(ledger.account.spent);
  const exceeded = run.exceeded;
  const reasons = outcome.events.length > 0 ? outcome.reasons : undefined;
  const loops = run.loops?.findings();

  // In parts, since V8 turns a larger object into a slow dictionary.
  span.setAttributes(runAttributes(run));
  span.setAttributes({
    [GEN_AI.operation]: "invoke_agent",
    [GEN_AI.agentName]: run.agent,
    [ATTR.parentRunId]: run.parent?.id ?? run.borrowed?.lease?.runId,
    [ATTR.leaseId]: run.borrowed?.lease?.id,
    [ATTR.runKey]: run.key,
    [ATTR.boundary]: run.boundary,
    [ATTR.mode]: policy.mode,
    [ATTR.status]: exceeded ? "exhausted" : failure ? "error" : enforced ? outcome.status : "ok",
    [ATTR.reasons]: enforced ? reasons : undefined,
    [ATTR.shadow]: enforced ? undefined : reasons,
    [ATTR.exceeded]: exceeded?.ceiling,
    [ATTR.success]: run.success,
    [ATTR.verified]: policy.reserve > 0 ? outcome.verified : undefined,
    [ATTR_ERROR_TYPE]: exceeded ? "budget_exceeded" : failure && errorType(failure.error),
  });
  span.setAttributes({
    [ATTR.runCostUsd]: toUsd(ledger.account.spent[USD]),
    [ATTR.runEstimatedUsd]: toUsd(totals.estimatedCost) || undefined,
    [ATTR.runUnpricedCalls]: totals.unpricedCalls || undefined,
    [ATTR.runUnpricedTokens]: totals.unpricedTokens || undefined,
    [ATTR.runInputTokens]: tokens.input,
    [ATTR.runCacheReadTokens]: tokens.cacheRead,
    [ATTR.runCacheWriteTokens]: tokens.cacheWrite,
    [ATTR.runOutputTokens]: tokens.output,
    [ATTR.runReasoningTokens]: tokens.reasoning,
    [ATTR.runModelCalls]: totals.modelCalls,
    [ATTR.runToolCalls]: totals.toolCalls,
    [ATTR.runRetries]: totals.retries,
    [ATTR.runReflections]: totals.reflections,
    [ATTR.runRefusals]: totals.refusals,
  });
  span.setAttributes({
    [ATTR.runFanOut]: run.parent ? undefined : fanOutOf(run.steps, run.workers),
    [ATTR.pathologies]: loops?.length ? [...new Set(loops.map((finding) => finding.kind))] : undefined,
    [ATTR.ceilingUsd]: finite(toUsd(policy.ceilings.usd)),
    [ATTR.ceilingTokens]: finite(policy.ceilings.tokens),
    [ATTR.ceilingToolCalls]: finite(policy.ceilings.toolCalls),
    [ATTR.ceilingWallClockMs]: finite(policy.ceilings.wallClockMs),
    [ATTR.priceVersion]: run.policy.prices.version,
  });
  for (const { name, atMs } of outcome.events) {
    span.addEvent(EVENT_PREFIX + name, { [ATTR.mode]: policy.mode }, ledger.startedAt + atMs);
  }
  if (exceeded || failure)
    span.setStatus({ code: SpanStatusCode.ERROR, ...(exceeded && { message: exceeded.cause }) });
  span.end(time);
}
