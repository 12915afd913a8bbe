import {
  ATTR_GEN_AI_AGENT_NAME,
  ATTR_GEN_AI_OPERATION_NAME,
  ATTR_GEN_AI_PROVIDER_NAME,
  ATTR_GEN_AI_REQUEST_MODEL,
  ATTR_GEN_AI_RESPONSE_ID,
  ATTR_GEN_AI_RESPONSE_MODEL,
  ATTR_GEN_AI_TOOL_CALL_ID,
  ATTR_GEN_AI_TOOL_NAME,
  ATTR_GEN_AI_USAGE_CACHE_READ_INPUT_TOKENS,
  ATTR_GEN_AI_USAGE_INPUT_TOKENS,
  ATTR_GEN_AI_USAGE_OUTPUT_TOKENS,
  ATTR_GEN_AI_USAGE_REASONING_OUTPUT_TOKENS,
} from "@opentelemetry/semantic-conventions/incubating";

/** The span attributes that the instrumentation writes and the processor reads. */
export const ATTR = {
  /** `run`, `model`, `tool`, `lease` or `summary`. Marks every span of ours. */
  type: "runledger.type",

  // On every span, so that a run still open can be named.
  /** The id of the run that the span belongs to: that run's span id. */
  runId: "runledger.run.id",
  /** The id of the outermost run. Absent when that is the run itself. */
  rootRunId: "runledger.run.root_id",
  /** The outermost run's trace, when the span is in another. */
  rootTraceId: "runledger.run.root_trace_id",
  /** The outermost run's task class, when the span's own is another. */
  rootTaskClass: "runledger.run.root_task_class",
  taskClass: "runledger.task_class",
  taskId: "runledger.task_id",
  tenant: "runledger.tenant",
  user: "runledger.user",
  entryPoint: "runledger.entry_point",

  // On a step.
  stepKind: "runledger.step.kind",
  stepAttempt: "runledger.step.attempt",
  /** On a step that was never sent: the name of the ceiling. */
  stepRefused: "runledger.step.refused",
  /** In shadow mode: what enforcement would have done. */
  stepShadow: "runledger.step.shadow",
  /** The model that the request named, when the policy sent it to another. */
  replacedModel: "runledger.step.replaced_model",
  /** The span that the call was made in, when that is not its parent: another instrumentation's, perhaps. */
  callerSpanId: "runledger.step.caller_span_id",
  callerTraceId: "runledger.step.caller_trace_id",
  outputCap: "runledger.step.output_cap",
  holdUsd: "runledger.hold.usd",
  costUsd: "runledger.cost.usd",
  /** `estimated` or `unpriced`. Absent when measured. */
  costBasis: "runledger.cost.basis",
  costInputUsd: "runledger.cost.input_usd",
  costCacheReadUsd: "runledger.cost.cache_read_usd",
  costCacheWriteUsd: "runledger.cost.cache_write_usd",
  costOutputUsd: "runledger.cost.output_usd",
  costReasoningUsd: "runledger.cost.reasoning_usd",
  overrunUsd: "runledger.cost.overrun_usd",
  /** `loose`, `family`, `override`, `alias` or `reported`. Absent for an exact catalogue match. */
  priceMatch: "runledger.price.match",
  toolPriceUsd: "runledger.tool.price_usd",
  toolLatencyMs: "runledger.tool.latency_ms",
  argsFingerprint: "runledger.fingerprint.args",
  resultFingerprint: "runledger.fingerprint.result",
  argsGist: "runledger.gist.args",
  resultGist: "runledger.gist.result",
  /** One of `SIGNS`. */
  gistSign: "runledger.gist.sign",
  cacheLossUsd: "runledger.cache_miss.loss_usd",
  /** One of `CACHE_MISS_CAUSES`. */
  cacheMissCause: "runledger.cache_miss.cause",

  // On a lease. It has a cost of its own only if it never came back.
  leaseSpentUsd: "runledger.lease.spent_usd",

  // On a bid's event, `runledger.award`.
  bidUsd: "runledger.bid.usd",
  bidGain: "runledger.bid.gain",
  /** 0 when the bid is refused. */
  awardUsd: "runledger.award.usd",

  // On the event of an operator's action: `runledger.stop`, `runledger.grant` or `runledger.top_up`.
  origin: "runledger.action.origin",
  grantUsd: "runledger.action.usd",

  // On a confidence gate's span.
  gateConfidence: "runledger.gate.confidence",
  gateMargin: "runledger.gate.margin",
  gateEscalated: "runledger.gate.escalated",
  gateDoubt: "runledger.gate.doubt",
  gateBlockedBy: "runledger.gate.blocked_by",

  // On a run. Totals include its child runs and settled leases.
  parentRunId: "runledger.run.parent_id",
  /** On a worker's run: the span id of the lease that it draws on. */
  leaseId: "runledger.lease.id",
  runKey: "runledger.run.key",
  boundary: "runledger.run.boundary",
  mode: "runledger.run.mode",
  status: "runledger.run.status",
  reasons: "runledger.run.reasons",
  exceeded: "runledger.run.exceeded",
  shadow: "runledger.run.shadow",
  /** In shadow mode: the ceiling that would have stopped it, and what it spent once enforcement would have acted. */
  shadowExceeded: "runledger.run.shadow_exceeded",
  shadowUsd: "runledger.run.shadow_usd",
  success: "runledger.run.success",
  /** False when the class reserves a tail and the run ended without verification. Absent with no reserve. */
  verified: "runledger.run.verified",
  runCostUsd: "runledger.run.cost_usd",
  runEstimatedUsd: "runledger.run.estimated_usd",
  runUnpricedCalls: "runledger.run.unpriced_calls",
  runUnpricedTokens: "runledger.run.unpriced_tokens",
  runInputTokens: "runledger.run.tokens.input",
  runCacheReadTokens: "runledger.run.tokens.cache_read",
  runCacheWriteTokens: "runledger.run.tokens.cache_write",
  runOutputTokens: "runledger.run.tokens.output",
  runReasoningTokens: "runledger.run.tokens.reasoning",
  runModelCalls: "runledger.run.model_calls",
  runToolCalls: "runledger.run.tool_calls",
  runRetries: "runledger.run.retries",
  runReflections: "runledger.run.reflections",
  runRefusals: "runledger.run.refusals",
  runFanOut: "runledger.run.fan_out",
  pathologies: "runledger.run.pathologies",
  ceilingUsd: "runledger.ceiling.usd",
  ceilingTokens: "runledger.ceiling.tokens",
  ceilingToolCalls: "runledger.ceiling.tool_calls",
  ceilingWallClockMs: "runledger.ceiling.wall_clock_ms",
  priceVersion: "runledger.price.version",
} as const;

/** A run's span events are named with this and a `Reason`, such as `runledger.final_answer`. */
export const EVENT_PREFIX = "runledger.";

/** The GenAI conventions' current names. The usage totals include their parts. */
export const GEN_AI = {
  operation: ATTR_GEN_AI_OPERATION_NAME,
  provider: ATTR_GEN_AI_PROVIDER_NAME,
  requestModel: ATTR_GEN_AI_REQUEST_MODEL,
  responseModel: ATTR_GEN_AI_RESPONSE_MODEL,
  responseId: ATTR_GEN_AI_RESPONSE_ID,
  inputTokens: ATTR_GEN_AI_USAGE_INPUT_TOKENS,
  outputTokens: ATTR_GEN_AI_USAGE_OUTPUT_TOKENS,
  cacheReadTokens: ATTR_GEN_AI_USAGE_CACHE_READ_INPUT_TOKENS,
  /** The package has only its earlier name, `cache_creation`. */
  cacheWriteTokens: "gen_ai.usage.cache_write.input_tokens",
  reasoningTokens: ATTR_GEN_AI_USAGE_REASONING_OUTPUT_TOKENS,
  toolName: ATTR_GEN_AI_TOOL_NAME,
  toolCallId: ATTR_GEN_AI_TOOL_CALL_ID,
  agentName: ATTR_GEN_AI_AGENT_NAME,
} as const;
