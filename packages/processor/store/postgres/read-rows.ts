import type { Tokens } from "../../../core/index.ts";
import type { StoredSummary } from "../records/index.ts";
import type { RunRow } from "./rows.ts";

export const tokensIn = (
  row: Record<"input" | "cache_read" | "cache_write" | "output" | "reasoning", number>,
): Tokens => ({
  input: row.input,
  cacheRead: row.cache_read,
  cacheWrite: row.cache_write,
  output: row.output,
  reasoning: row.reasoning,
});

/** The columns that `summaryOf` reads. */
export const SUMMARY_COLUMNS = `trace_id, span_id, task_class, tenant, user_id, entry_point, service, service_version, started_ms,
  duration_ms, status, exceeded, success, ceiling, details, cost, estimated_cost, cost_unknown, unpriced_calls,
  unpriced_tokens, loose_calls, input, cache_read, cache_write, output, reasoning, model_calls, tool_calls, retries,
  reflections, refusals, fan_out, price_version, job_id`;

export function summaryOf(row: RunRow): StoredSummary {
  const [ceilings, pathologies, occasional] = JSON.parse(row.details);
  return {
    traceId: row.trace_id,
    spanId: row.span_id,
    taskClass: row.task_class,
    tenant: row.tenant,
    user: row.user_id,
    entryPoint: row.entry_point,
    service: row.service,
    serviceVersion: row.service_version,
    startedAt: row.started_ms,
    durationMs: row.duration_ms,
    status: row.status,
    exceeded: row.exceeded,
    success: row.success ?? undefined,
    ceilings: row.ceiling === null ? ceilings : { usd: row.ceiling, ...ceilings },
    cost: row.cost,
    estimatedCost: row.estimated_cost,
    costUnknown: row.cost_unknown || undefined,
    unpricedCalls: row.unpriced_calls,
    unpricedTokens: row.unpriced_tokens,
    looseCalls: row.loose_calls,
    tokens: tokensIn(row),
    modelCalls: row.model_calls,
    toolCalls: row.tool_calls,
    retries: row.retries,
    reflections: row.reflections,
    refusals: row.refusals,
    fanOut: row.fan_out,
    pathologies,
    ...occasional,
    jobId: row.job_id || undefined,
    priceVersion: row.price_version,
  };
}
