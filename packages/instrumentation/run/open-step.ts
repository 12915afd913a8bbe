import {
  type Attributes,
  type Context,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import { ATTR_ERROR_TYPE } from "@opentelemetry/semantic-conventions";
import {
  ATTR,
  type CacheMiss,
  type CostBasis,
  type Gist,
  type Nanos,
  noTokens,
  type Receipt,
  type Refusal,
  type Step,
  type Tokens,
  toUsd,
} from "../../core/index.ts";
import type { BudgetExceededError } from "./budget-error.ts";
import type { Run } from "./run.ts";

export interface StepStart {
  type: Step["type"];
  /** The `gen_ai.operation.name`, which also starts the span's name. */
  operation: string;
  name: string;
  kind: string;
  attempt: number;
  /** The context that the step was asked for in. */
  context: Context;
}

export interface StepEnd {
  cost: Nanos;
  basis?: CostBasis | undefined;
  tokens?: Tokens | undefined;
  /** The `error.type`, if the step failed. */
  error?: string | undefined;
  args?: string | undefined;
  result?: string | undefined;
  gist?: Gist | undefined;
  cacheMiss?: CacheMiss | undefined;
  /** For a lease that came back. The worker's own spans and metrics carry its cost. */
  receipt?: Receipt | undefined;
}

/** A step from its start until it is on its run's trajectory and its span is sent. */
export class OpenStep {
  readonly run: Run;
  /** Written to the span when the step ends. */
  readonly attributes: Attributes = {};
  name: string;
  kind: string;
  startedAt: number;
  held: Nanos = 0;
  readonly #start: StepStart;
  #span: Span | undefined;

  constructor(run: Run, start: StepStart) {
    this.run = run;
    this.name = start.name;
    this.kind = start.kind;
    this.startedAt = run.now();
    this.#start = start;
  }

  /** The context for work done inside the step, whose spans become its children. */
  get context(): Context {
    this.#span ??= this.#startSpan();
    return trace.setSpan(this.#start.context, this.#span);
  }

  end(end: StepEnd, time = this.run.now()): void {
    if (end.cost > 0 && !end.receipt)
      this.run.services.telemetry.recordSpend(end.cost, {
        [ATTR.taskClass]: this.run.labels.taskClass,
        [ATTR.stepKind]: this.kind,
      });
    this.#record(end.error === undefined ? "ok" : "error", end, time);
  }

  /** Records that the step was never sent, and gives the error to throw. */
  refuse(refusal: Refusal): BudgetExceededError {
    const { run } = this;
    this.attributes[ATTR.stepRefused] = refusal.ceiling;
    run.services.telemetry.recordRefusal({
      [ATTR.taskClass]: run.labels.taskClass,
      [ATTR.exceeded]: refusal.ceiling,
    });
    this.#record("refused", { cost: 0, error: "budget_exceeded" }, run.now());
    return run.refuse(refusal, `a call to ${this.name}`);
  }

  /** The step as its trajectory shows it. */
  asStep(outcome: Step["outcome"], end: StepEnd, time: number): Step {
    const { run, name, kind, held, startedAt } = this;
    const { type, attempt } = this.#start;
    const { cost, basis = "measured", tokens = noTokens(), args = "", result = "" } = end;
    const startMs = startedAt - run.root.ledger.startedAt;
    const durationMs = time - startedAt;
    const { worker } = run;
    return {
      type,
      name,
      kind,
      attempt,
      startMs,
      durationMs,
      outcome,
      cost,
      basis,
      tokens,
      held,
      worker,
      args,
      result,
      gist: end.gist,
      cacheMiss: end.cacheMiss,
    };
  }

  #record(outcome: Step["outcome"], end: StepEnd, time: number): void {
    const { attributes } = this;
    const { error } = end;
    const step = this.asStep(outcome, end, time);
    const { kind, attempt, cost, basis, held, args, result, gist, cacheMiss } = step;
    attributes[ATTR.stepKind] = kind;
    attributes[ATTR.stepAttempt] = attempt;
    attributes[end.receipt ? ATTR.leaseSpentUsd : ATTR.costUsd] = toUsd(cost);
    if (held > 0) attributes[ATTR.holdUsd] = toUsd(held);
    if (basis !== "measured") attributes[ATTR.costBasis] = basis;
    if (args) attributes[ATTR.argsFingerprint] = args;
    if (result) attributes[ATTR.resultFingerprint] = result;
    if (gist?.args) attributes[ATTR.argsGist] = gist.args;
    if (gist?.result) attributes[ATTR.resultGist] = gist.result;
    if (gist?.sign) attributes[ATTR.gistSign] = gist.sign;
    if (cacheMiss) attributes[ATTR.cacheLossUsd] = toUsd(cacheMiss.loss);
    if (cacheMiss?.cause) attributes[ATTR.cacheMissCause] = cacheMiss.cause;
    if (error !== undefined) attributes[ATTR_ERROR_TYPE] = error;

    const span = (this.#span ?? this.#startSpan()).setAttributes(attributes);
    if (error !== undefined) span.setStatus({ code: SpanStatusCode.ERROR });
    span.end(time);
    this.run.record(step, end.receipt);
  }

  #startSpan(): Span {
    const { type, operation, context } = this.#start;
    const { run } = this;
    const attributes = run.span.attributes();
    // Under the caller's span if that is inside the run, so that the host's own nesting is kept.
    const caller = trace.getSpanContext(context);
    const inside =
      run.boundary !== "conversation" && run.boundary !== "gate" && caller?.traceId === run.traceId;
    if (caller && !inside) attributes[ATTR.callerSpanId] = caller.spanId;
    if (caller && caller.traceId !== run.traceId) attributes[ATTR.callerTraceId] = caller.traceId;
    const kind = type === "tool" ? SpanKind.INTERNAL : SpanKind.CLIENT;
    const start = {
      kind,
      attributes: { ...attributes, [ATTR.type]: type },
      startTime: this.startedAt,
      parent: inside ? undefined : run.span.span,
    };
    return run.services.telemetry.startSpan(`${operation} ${this.name}`, start, context);
  }
}
