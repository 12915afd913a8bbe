import type { Role } from "./span.ts";

/**
 * How a value is read. A `name` is text that recurs, the ids are hex, a `digest` is text that is only ever
 * compared, and `content` is decoded only if it is needed and is never kept, as a tool's input or output.
 */
export type FieldType = "name" | "traceId" | "spanId" | "number" | "digest" | "content";

/** Longer names are cut, so that a span's facts have a bounded size. */
export const MAX_NAME_LENGTH = 256;

export const TYPES = {
  taskClass: "name",
  rootClass: "name",
  taskId: "name",
  jobId: "name",
  tenant: "name",
  user: "name",
  entryPoint: "name",
  route: "name",
  method: "name",
  node: "name",
  service: "name",
  serviceVersion: "name",
  errorType: "name",

  agentName: "name",
  toolName: "name",
  requestModel: "name",
  responseModel: "name",
  parameters: "content",
  provider: "name",
  serviceTier: "name",
  responseId: "digest",
  toolCallId: "digest",
  args: "content",
  result: "content",
  /** A model call's, where its dialect does not put them where it puts a tool's. */
  messages: "content",
  reply: "content",
  replyToolCalls: "content",
  inputTokens: "number",
  outputTokens: "number",
  cacheReadTokens: "number",
  cacheWriteTokens: "number",
  reasoningTokens: "number",
  totalTokens: "number",
  inputAudioTokens: "number",
  outputAudioTokens: "number",
  reportedUsd: "number",
  /** The input without the cache, where a span says so itself. */
  uncachedTokens: "number",
  hourCacheWriteTokens: "number",
  webSearches: "number",

  // Only their presence counts.
  regional: "number",
  /** A part is counted under a name whose specification has the total include it. */
  partsIncluded: "number",
  /** Reasoning is counted under a name whose instrumentation gives the output as the provider counts it. */
  reasoningApart: "number",
  /** The span is known to lack a count that the price depends on. */
  inexact: "number",
  codexReply: "number",
  codexTurn: "number",

  // What a dialect's `complete` turns into the fields above.
  providerMetadata: "content",
  prompt: "content",
  usageDetails: "content",
  costDetails: "content",
  traceName: "name",
  level: "name",
  // Names without a prefix could be anybody's, so they count only on a span that their dialect recognises.
  bareModel: "name",
  bareToolName: "name",
  bareCallId: "digest",
  bareInputTokens: "number",
  bareOutputTokens: "number",
  bareCacheReadTokens: "number",
  bareCacheWriteTokens: "number",
  bareCacheLifetime: "name",
  bareSpeed: "name",
  bareAttempt: "number",
  bareSuccess: "number",
  bareAborted: "number",
  bareUsd: "number",

  runId: "spanId",
  rootId: "spanId",
  rootTraceId: "traceId",
  parentRunId: "spanId",
  leaseId: "spanId",
  callerTraceId: "traceId",
  callerSpanId: "spanId",
  kind: "name",
  attempt: "number",
  refused: "name",
  holdUsd: "number",
  costUsd: "number",
  toolPriceUsd: "number",
  basis: "name",
  priceMatch: "name",
  argsFingerprint: "digest",
  resultFingerprint: "digest",
  argsGist: "digest",
  resultGist: "digest",
  gistSign: "name",
  cacheLossUsd: "number",
  cacheMissCause: "name",

  mode: "name",
  status: "name",
  exceeded: "name",
  success: "number",
  shadow: "name",
  shadowExceeded: "name",
  shadowUsd: "number",
  verified: "number",
  pathologies: "name",
  priceVersion: "name",
  runUsd: "number",
  runEstimatedUsd: "number",
  runUnpricedCalls: "number",
  runUnpricedTokens: "number",
  runInput: "number",
  runCacheRead: "number",
  runCacheWrite: "number",
  runOutput: "number",
  runReasoning: "number",
  runModelCalls: "number",
  runToolCalls: "number",
  runRetries: "number",
  runReflections: "number",
  runRefusals: "number",
  runFanOut: "number",
  ceilingUsd: "number",
  ceilingTokens: "number",
  ceilingToolCalls: "number",
  ceilingWallClockMs: "number",
} as const satisfies Record<string, FieldType>;

export type FieldName = keyof typeof TYPES;

/** One fact about a span, which each dialect may spell in its own ways. It is the number of its slot. */
export type Field = number;

export const FIELD = Object.fromEntries(Object.keys(TYPES).map((name, slot) => [name, slot])) as Readonly<
  Record<FieldName, Field>
>;

/**
 * A `wrapper` is a chain whose usage only ever repeats its children's. An `embedding` is a model call with no
 * output. An `ignored` span is dropped.
 */
export type DeclaredRole = Role | "wrapper" | "retriever" | "embedding" | "ignored";

/** An attribute that some dialect gives a meaning. */
export interface Key {
  readonly type: FieldType;
  /** The fields that it fills; none when it gives the span a role. */
  readonly slots: number[];
  readonly roles: ReadonlyMap<string, DeclaredRole> | undefined;
  readonly dialect: number;
  /** Its place among all keys: the lower is more trusted. */
  readonly rank: number;
}
