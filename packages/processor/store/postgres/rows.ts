import type { RunSummary } from "../../../core/index.ts";
import { type Label, type ShareDimension, shadowLabel } from "../questions/index.ts";
import { endOf, hashId, modelShares, pathologyBits, type StoredRun, wasRefused } from "../records/index.ts";
import { amount, amountsOf, asText, LAST_TIME, timestamp } from "./column-values.ts";
import { shareRows } from "./share-rows.ts";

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

/** A run, with where it comes from. */
export interface Entry {
  run: StoredRun;
  storedAt: number;
  replica: number;
  number: number;
  repriced: boolean;
}

/** The columns that `runs` and `open_runs` both have. */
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
