import { addTokens, type RunSummary, type Tokens } from "../../../core/index.ts";
import { type Label, type ShareDimension, shadowLabel } from "../questions/index.ts";
import {
  endOf,
  hashId,
  type ModelShare,
  modelShares,
  pathologyBits,
  type StoredRun,
  type StoredSummary,
  wasRefused,
} from "../records/index.ts";

export const COLUMNS = {
  taskClass: "task_class",
  tenant: "tenant",
  user: "user_id",
  entryPoint: "entry_point",
  service: "service",
  serviceVersion: "service_version",
  status: "status",
  exceeded: "exceeded",
  priceVersion: "price_version",
  jobId: "job_id",
  shadowFinding: "shadow_finding",
  model: "model",
  provider: "provider",
} as const satisfies Record<Label | ShareDimension, string>;

/** A share's bits say which groupings count it, so that each counts a run once in a group. */
export const SERVES = { model: 1, provider: 2, both: 4 };

/** A run, with where it comes from. */
export interface Entry {
  run: StoredRun;
  storedAt: number;
  replica: number;
  number: number;
  repriced: boolean;
}

const LAST_TIME = Date.UTC(9999, 0);
/** An index takes 2,700 bytes. Spans' names are cut far shorter than this. */
const MAX_TEXT = 600;

export const timestamp = (ms: number): string =>
  new Date(Math.min(Math.max(0, Math.floor(ms)), LAST_TIME)).toISOString();

/** Postgres takes neither a NUL nor half of a surrogate pair. */
export const asText = (text: string): string =>
  text.length > MAX_TEXT || /[\0\ud800-\udfff]/.test(text)
    ? Buffer.from(text.slice(0, MAX_TEXT)).toString().replaceAll("\0", "\ufffd")
    : text;

/** Sums of absurd figures must not overflow, which would fail every later write. */
const amount = (value: number): number => (Math.abs(value) < 1e100 ? value : 0);

export const labelsOf = (run: RunSummary) => ({
  trace_id: run.traceId,
  span_id: run.spanId,
  started_at: timestamp(run.startedAt),
  cost: amount(run.cost),
  task_class: asText(run.taskClass),
  tenant: asText(run.tenant),
  user_id: asText(run.user),
  entry_point: asText(run.entryPoint),
  service: asText(run.service),
  service_version: asText(run.serviceVersion),
  job_id: asText(run.jobId ?? ""),
  other_ids: run.jobId ? [asText(run.jobId.toLowerCase())] : [],
});

const amountsOf = (part: ModelShare | RunSummary) => ({
  cost: amount(part.cost),
  estimated_cost: amount(part.estimatedCost),
  unpriced_calls: amount(part.unpricedCalls),
  unpriced_tokens: amount(part.unpricedTokens),
  loose_calls: part.looseCalls,
  input: amount(part.tokens.input),
  cache_read: amount(part.tokens.cacheRead),
  cache_write: amount(part.tokens.cacheWrite),
  output: amount(part.tokens.output),
  reasoning: amount(part.tokens.reasoning),
});

export type RunRow = ReturnType<typeof rowOf>;

/** A row of `runs`, as JSON. */
export function rowOf({ run, storedAt, replica, number, repriced }: Entry) {
  const { usd, ...ceilings } = run.ceilings;
  return Object.assign(labelsOf(run), amountsOf(run), {
    ended_at: timestamp(endOf(run, storedAt)),
    stored_at: timestamp(storedAt),
    trace_hash: hashId(run.traceId),
    started_ms: Math.min(Math.max(0, run.startedAt), LAST_TIME),
    price_version: asText(run.priceVersion),
    status: run.status,
    exceeded: asText(run.exceeded),
    cost_unknown: run.costUnknown === true,
    refused: wasRefused(run),
    shadow_finding: asText(shadowLabel(run)),
    at_stake: amount(run.shadow?.atStake ?? 0),
    has_steps: run.shares === undefined,
    repriced,
    pathologies: pathologyBits(run),
    replica,
    number,
    duration_ms: amount(run.durationMs),
    model_calls: amount(run.modelCalls),
    tool_calls: amount(run.toolCalls),
    retries: amount(run.retries),
    reflections: amount(run.reflections),
    refusals: amount(run.refusals),
    fan_out: amount(run.fanOut),
    success: run.success ?? null,
    ceiling: usd ?? null,
    details: JSON.stringify([ceilings, run.pathologies, { taskId: run.taskId, shadow: run.shadow }]),
    shares: shareRows(modelShares(run)),
  });
}

/** A row for each model of each provider, and one more for any model or provider that has several of those. */
function shareRows(shares: ModelShare[]) {
  const rows = shares.map((share) => ({ share, serves: SERVES.both }));
  const pairs = rows.slice();
  for (const dimension of ["model", "provider"] as const) {
    const groups = new Map<string, typeof rows>();
    for (const row of pairs)
      if (!groups.get(row.share[dimension])?.push(row)) groups.set(row.share[dimension], [row]);
    for (const [first, ...rest] of groups.values() as Iterable<[(typeof rows)[0], ...typeof rows]>) {
      if (rest.length === 0) first.serves |= SERVES[dimension];
      else
        rows.push({
          share: rest.reduce((sum, row) => plus(sum, row.share), first.share),
          serves: SERVES[dimension],
        });
    }
  }
  return rows.map(({ share, serves }) =>
    Object.assign(amountsOf(share), {
      steps: share.steps,
      serves,
      model: asText(share.model),
      provider: asText(share.provider),
    }),
  );
}

function plus(a: ModelShare, b: ModelShare): ModelShare {
  const sum = { ...a, tokens: { ...a.tokens } };
  for (const name of [
    "cost",
    "estimatedCost",
    "unpricedCalls",
    "unpricedTokens",
    "looseCalls",
    "steps",
  ] as const)
    sum[name] += b[name];
  addTokens(sum.tokens, b.tokens);
  return sum;
}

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
export const SUMMARY = `trace_id, span_id, task_class, tenant, user_id, entry_point, service, service_version, started_ms,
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
