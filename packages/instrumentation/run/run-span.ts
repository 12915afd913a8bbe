import { type Attributes, type Context, type Span, SpanKind, SpanStatusCode } from "@opentelemetry/api";
import { ATTR_ERROR_TYPE } from "@opentelemetry/semantic-conventions";
import {
  ATTR,
  EVENT_PREFIX,
  fanOutOf,
  GEN_AI,
  type Ledger,
  type Refusal,
  spentAfter,
  tokensOf,
  toUsd,
  USD,
} from "../../core/index.ts";
import type { Telemetry } from "../telemetry/index.ts";
import { errorType } from "./error-type.ts";
import type { RunIdentity } from "./identity.ts";
import type { Trajectory } from "./trajectory.ts";

const finite = (ceiling: number) => (ceiling === Infinity ? undefined : ceiling);

interface SpanStart {
  parent: RunSpan | undefined;
  context: Context;
  startTime: number;
}

interface RunEnd {
  ledger: Ledger;
  trajectory: Trajectory;
  exceeded: Refusal | undefined;
  success: number | undefined;
  priceVersion: string;
  /** What the agent threw. */
  failure: { error: unknown } | undefined;
}

/** A run's span, and the names that tie its steps' spans to it. */
export class RunSpan {
  readonly span: Span;
  readonly id: string;
  readonly traceId: string;
  readonly #identity: RunIdentity;
  readonly #parentId: string | undefined;
  /** The outermost run, which may be in another process. */
  readonly #root: { id: string; traceId: string; taskClass: string | undefined };

  constructor(telemetry: Telemetry, identity: RunIdentity, { parent, context, startTime }: SpanStart) {
    const start = { kind: SpanKind.INTERNAL, attributes: { [ATTR.type]: "run" }, startTime };
    this.span = telemetry.startSpan(`invoke_agent ${identity.labels.taskClass}`, start, context);
    ({ spanId: this.id, traceId: this.traceId } = this.span.spanContext());
    const lease = identity.remoteParent?.lease;
    this.#identity = identity;
    this.#parentId = parent?.id ?? lease?.runId;
    this.#root = parent
      ? parent.#root
      : {
          id: lease?.rootRunId ?? this.id,
          traceId: lease?.traceId ?? this.traceId,
          taskClass: lease ? lease.rootClass : identity.labels.taskClass,
        };
  }

  /** Undefined under a lease that does not name it. */
  get rootClass(): string | undefined {
    return this.#root.taskClass;
  }

  /** Names the run on each of its spans, so that a run that is still open, or never ends, can be placed. */
  attributes(): Attributes {
    const { taskClass, taskId, tenant, user, entryPoint } = this.#identity.labels;
    const attributes: Attributes = { [ATTR.runId]: this.id, [ATTR.taskClass]: taskClass };
    if (this.#root.id !== this.id) attributes[ATTR.rootRunId] = this.#root.id;
    if (this.#root.traceId !== this.traceId) attributes[ATTR.rootTraceId] = this.#root.traceId;
    if (taskId) attributes[ATTR.taskId] = taskId;
    if (this.rootClass && this.rootClass !== taskClass) attributes[ATTR.rootTaskClass] = this.rootClass;
    if (tenant) attributes[ATTR.tenant] = tenant;
    if (user) attributes[ATTR.user] = user;
    if (entryPoint) attributes[ATTR.entryPoint] = entryPoint;
    return attributes;
  }

  /** Writes the run's outcome, totals and ceilings, and ends the span. */
  end(end: RunEnd, time: number): void {
    const { span } = this;
    const { agent, remoteParent, key, boundary } = this.#identity;
    const { ledger, exceeded, failure } = end;
    span.setAttributes({
      ...this.attributes(),
      [GEN_AI.operation]: "invoke_agent",
      [GEN_AI.agentName]: agent,
      [ATTR.parentRunId]: this.#parentId,
      [ATTR.leaseId]: remoteParent?.lease?.id,
      [ATTR.runKey]: key,
      [ATTR.boundary]: boundary,
      [ATTR.runFanOut]: this.#isOutermostHere
        ? fanOutOf(end.trajectory.steps, end.trajectory.workers)
        : undefined,
      ...outcomeAttributes(end),
      ...(this.#isOutermostHere && shadowAttributes(end)),
      ...totalsAttributes(end),
    });
    for (const { name, atMs } of ledger.outcome.events) {
      span.addEvent(EVENT_PREFIX + name, { [ATTR.mode]: ledger.policy.mode }, ledger.startedAt + atMs);
    }
    if (exceeded || failure)
      span.setStatus({ code: SpanStatusCode.ERROR, ...(exceeded && { message: exceeded.cause }) });
    span.end(time);
  }

  get #isOutermostHere(): boolean {
    return this.#parentId === undefined || this.#identity.remoteParent !== undefined;
  }
}

function outcomeAttributes({ ledger, trajectory, exceeded, failure, success }: RunEnd): Attributes {
  const { outcome, enforced, policy } = ledger;
  const reasons = outcome.events.length > 0 ? outcome.reasons : undefined;
  const { pathologies } = trajectory;
  return {
    [ATTR.mode]: policy.mode,
    [ATTR.status]: exceeded ? "exhausted" : failure ? "error" : enforced ? outcome.status : "ok",
    [ATTR.reasons]: enforced ? reasons : undefined,
    [ATTR.shadow]: enforced ? undefined : reasons,
    [ATTR.exceeded]: exceeded?.ceiling,
    [ATTR.success]: success,
    [ATTR.verified]: policy.reserve > 0 ? outcome.verified : undefined,
    [ATTR.pathologies]: pathologies.length > 0 ? pathologies : undefined,
    [ATTR_ERROR_TYPE]: exceeded ? "budget_exceeded" : failure && errorType(failure.error),
  };
}

function shadowAttributes({ ledger, trajectory: { steps } }: RunEnd): Attributes {
  const { outcome, enforced, account } = ledger;
  if (enforced || outcome.status === "ok") return {};
  const atStake = spentAfter(outcome.reasons, { cost: account.spent[USD], steps, events: outcome.events });
  return { [ATTR.shadowExceeded]: outcome.exceeded?.ceiling, [ATTR.shadowUsd]: toUsd(atStake) };
}

function totalsAttributes({ ledger, trajectory: { totals }, priceVersion }: RunEnd): Attributes {
  const { spent } = ledger.account;
  const { ceilings } = ledger.policy;
  const tokens = tokensOf(spent);
  return {
    [ATTR.runCostUsd]: toUsd(spent[USD]),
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
    [ATTR.ceilingUsd]: finite(toUsd(ledger.defersCeiling ? ceilings.usd : ledger.account.limit[USD])),
    [ATTR.ceilingTokens]: finite(ceilings.tokens),
    [ATTR.ceilingToolCalls]: finite(ceilings.toolCalls),
    [ATTR.ceilingWallClockMs]: finite(ceilings.wallClockMs),
    [ATTR.priceVersion]: priceVersion,
  };
}
