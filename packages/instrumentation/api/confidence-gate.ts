import { SpanKind, trace } from "@opentelemetry/api";
import {
  ATTR,
  type Confidence,
  confidenceFromLogprobs,
  confidenceFromScores,
  type Doubt,
  doubtAbout,
  respellKind,
} from "../../core/index.ts";
import type { Reply } from "../formats/index.ts";
import { budgetErrorIn } from "../run/budget-error.ts";
import type { Run } from "../run/run.ts";
import type { Runtime } from "../run/runtime.ts";
import { inOwnRun } from "../run/supervise.ts";

/**
 * The options of `confidenceGate`. Those that are left out come from the policy's `confidence`.
 *
 * @example
 * await confidenceGate({ cheap: "gpt-4.1-mini", strong: "gpt-4.1", threshold: 0.9 }, classify);
 */
export interface GateOptions<T> {
  /** The model to ask first. It must be named here or in the policy. */
  cheap?: string | undefined;
  /** The model to ask when the cheap one is unsure. It must be named here or in the policy. */
  strong?: string | undefined;
  /** The strong model is asked if the confidence is under this; 0.8 by default. */
  threshold?: number | undefined;
  /** It is also asked if the best candidate leads the next by less than this; 0.1 by default. */
  margin?: number | undefined;
  /** The step kind of both calls. The model that the policy names for it is the default `cheap`. */
  kind?: string | undefined;
  /**
   * Scores the cheap answer from 0 to 1, or gives a score for each candidate answer. Without it, the model is asked
   * for its log probabilities, which not every provider gives.
   */
  confidence?:
    | ((value: T) => number | readonly number[] | PromiseLike<number | readonly number[]>)
    | undefined;
}

/**
 * What `confidenceGate` hands your function for each of its calls.
 *
 * @example
 * const classify = ({ model, draft }: GateAttempt<string>) => ask(model, question, draft?.note);
 */
export interface GateAttempt<T> {
  /** The model to call. */
  model: string;
  /** For the strong model: the cheap answer, and a note about it to add to the prompt. */
  draft: { value: T; note: string } | undefined;
}

/**
 * What `confidenceGate` gives. `confidence` and `margin` are those of the cheap answer.
 *
 * @example
 * const { value, escalated, doubt } = await confidenceGate({}, classify);
 */
export interface GateResult<T> extends Partial<Confidence> {
  /** The answer to use. */
  value: T;
  /** The model whose answer `value` is. */
  model: string;
  /** Whether the strong model gave it. */
  escalated: boolean;
  /** Why the cheap answer was not trusted; undefined if it was. */
  doubt: Doubt | undefined;
  /** Set if the strong model should have been asked and did not fit: the ceiling in the way. */
  blockedBy: string | undefined;
}

export async function confidenceGate<T>(
  runtime: Runtime,
  options: GateOptions<T>,
  ask: (attempt: GateAttempt<T>) => T | PromiseLike<T>,
): Promise<GateResult<T>> {
  const { telemetry, clock } = runtime;
  const run = runtime.runOf();
  if (!run)
    return inOwnRun(runtime, runtime.openRun({ boundary: "call" }), () =>
      confidenceGate(runtime, options, ask),
    );
  const span = telemetry.startSpan(
    "confidence_gate",
    { kind: SpanKind.INTERNAL, attributes: {}, startTime: clock.now() },
    telemetry.activeContext(),
  );
  try {
    const result = await runtime.inScope(
      {},
      () => askInTurn(runtime, run, options, ask),
      trace.setSpan(telemetry.activeContext(), span),
    );
    span.setAttributes({
      [ATTR.gateConfidence]: result.confidence,
      [ATTR.gateMargin]: result.margin,
      [ATTR.gateEscalated]: result.escalated,
      [ATTR.gateDoubt]: result.doubt,
      [ATTR.gateBlockedBy]: result.blockedBy,
    });
    return result;
  } finally {
    span.end(clock.now());
  }
}

async function askInTurn<T>(
  runtime: Runtime,
  { ledger }: Run,
  options: GateOptions<T>,
  ask: (attempt: GateAttempt<T>) => T | PromiseLike<T>,
): Promise<GateResult<T>> {
  const { confidence: settings, kindModels } = ledger.policy;
  const kind = options.kind ? respellKind(options.kind) : runtime.scope.kind;
  const cheap = options.cheap ?? kindModels.get(kind ?? "") ?? settings.cheap;
  const { strong = settings.strong, threshold = settings.threshold, margin = settings.margin } = options;
  if (!cheap || !strong) {
    throw new TypeError(
      "The confidence gate needs two models. Give it cheap and strong, or set them under confidence in the policy.",
    );
  }

  let reply: Reply | undefined;
  const listener = {
    logprobs: !options.confidence,
    hear(heard: Reply) {
      reply = heard;
    },
  };
  const value = await runtime.inScope({ kind, listener }, () => ask({ model: cheap, draft: undefined }));
  const sure = options.confidence
    ? confidenceFromScores([await options.confidence(value)].flat())
    : confidenceFromLogprobs(reply?.logprobs());
  if (!sure) {
    runtime.warnings.once(
      `confidence ${cheap}`,
      `the confidence gate got no usable confidence for ${cheap}, so it asks ${strong} every time. Give it a confidence function that returns a number from 0 to 1.`,
    );
  }
  const doubt = doubtAbout(sure, { threshold, margin });
  const cheapResult = { ...sure, value, model: cheap, escalated: false, doubt, blockedBy: undefined };
  if (!doubt) return cheapResult;

  const answer = reply?.text() || (typeof value === "string" ? value : JSON.stringify(value));
  const note = `A first attempt gave the answer below, which may be wrong. Check it and give your own.\n\n${answer}`;
  try {
    const scope = { kind, optional: true, listener: { logprobs: false, hear() {} } };
    const better = await runtime.inScope(scope, () => ask({ model: strong, draft: { value, note } }));
    return { ...cheapResult, value: better, model: strong, escalated: true };
  } catch (error) {
    const refused = budgetErrorIn(error);
    if (!refused) throw error;
    ledger.outcome.note("not_escalated", runtime.clock.now());
    return { ...cheapResult, blockedBy: refused.exceeded };
  }
}
