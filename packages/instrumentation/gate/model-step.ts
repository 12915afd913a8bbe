import type { Context } from "@opentelemetry/api";
import {
  ATTR,
  allInput,
  allOutput,
  GEN_AI,
  type ModelAdmission,
  type ModelResult,
  type Place,
  settleModel,
  toUsd,
  USD,
} from "../../core/index.ts";
import type { ModelRequest, Reply } from "../formats/index.ts";
import { Attempts } from "../run/attempts.ts";
import type { BudgetExceededError } from "../run/budget-error.ts";
import { OpenStep, type StepEnd } from "../run/open-step.ts";
import type { Run } from "../run/run.ts";
import type { Scope } from "../run/scope.ts";
import { noteAddedInput } from "./added-input.ts";
import { CachedPrompts } from "./cached-prompts.ts";
import { chargeFor, type ModelCharge, type ModelEnding } from "./charge.ts";
import { writeCosts, writeTokens } from "./charge-attributes.ts";
import type { JoinedCall } from "./joining/joiner.ts";
import { gistOfTurn } from "./reply-gist.ts";
import type { Turn, Turns } from "./turns.ts";

interface ModelStart {
  request: ModelRequest;
  place: Place;
  attempt: number;
  context: Context;
  /** Set if the call is inside no boundary. */
  conversation: JoinedCall | undefined;
  turns: Turns;
  before: Turn | undefined;
  listener: Scope["listener"];
  /** False when the reply's tool call is structured output. */
  toolsAreSteps: boolean;
}

/** One HTTP attempt at a model call. */
export class ModelStep extends OpenStep {
  readonly start: ModelStart;

  constructor(run: Run, start: ModelStart) {
    const { request, place, attempt, context } = start;
    super(run, {
      type: "model",
      operation: request.operation,
      name: request.model,
      kind: place.kind,
      attempt,
      context,
    });
    this.start = start;
    this.attributes[GEN_AI.operation] = request.operation;
    this.attributes[GEN_AI.provider] = request.provider;
    this.attributes[GEN_AI.requestModel] = request.model;
  }

  admitted({ kind, call, amount, capped, outputTokens, shadow }: ModelAdmission): void {
    this.startedAt = this.run.now();
    this.held = amount[USD];
    this.name = call.model;
    this.kind = kind;
    this.attributes[GEN_AI.requestModel] = call.model;
    if (call.model !== this.start.request.model)
      this.attributes[ATTR.replacedModel] = this.start.request.model;
    if (capped) this.attributes[ATTR.outputCap] = outputTokens;
    if (shadow) this.attributes[ATTR.stepShadow] = shadow;
  }

  settle(admission: ModelAdmission, ending: ModelEnding): void {
    const { run, attributes } = this;
    const { request, place, attempt, listener } = this.start;
    const time = run.now();
    const { reply, error } = ending;
    const charge = chargeFor(admission, ending, request, run.policy.prices, time);
    const { cost, basis, tokens, match, parts } = charge;
    const durationMs = time - this.startedAt;
    const result = resultOf(charge, ending, durationMs);
    const answered = result.answered ? reply : undefined;
    settleModel(run.ledger, place, admission, result, time);
    if (cost > this.held) attributes[ATTR.overrunUsd] = toUsd(cost - this.held);
    if (reply?.id) attributes[GEN_AI.responseId] = reply.id;
    if (reply?.model) attributes[GEN_AI.responseModel] = reply.model;
    if (ending.type !== "rejected") writeTokens(attributes, tokens);
    if (match && match !== "exact") attributes[ATTR.priceMatch] = match;
    if (parts) writeCosts(attributes, parts);
    if (error !== undefined) run.feature(Attempts).failed(request.key, attempt);
    if (answered) run.services.latencies.observe(this.name, durationMs);
    if (reply) this.#keepText(reply);
    if (answered) listener?.hear(answered);
    this.#remember(admission, ending);
    const signs = run.services.warnings.guarded("reading a reply", () =>
      this.#signs(admission, ending, time),
    );
    this.end({ cost, basis, tokens, error, ...signs }, time);
  }

  /** What the detectors of pathologies need to know of its text. */
  #signs(
    admission: ModelAdmission,
    ending: ModelEnding,
    endedAt: number,
  ): Pick<StepEnd, "gist" | "cacheMiss"> {
    const { run, startedAt: sentAt } = this;
    const { request, before, toolsAreSteps } = this.start;
    const asked = { request, toolsAreSteps, continues: before?.measured !== undefined };
    const gist = ending.reply && gistOfTurn(run.fingerprints, asked, ending.reply);
    if (ending.type !== "replied") return { gist };
    const { usage } = ending;
    return {
      gist,
      cacheMiss: run.feature(CachedPrompts).see({ request, admission, before, usage, sentAt, endedAt }),
    };
  }

  /** Books a count that has come after the step ended. Its span is sent by now, and keeps the estimate. */
  correct(admission: ModelAdmission, ending: ModelEnding): void {
    const { run, start } = this;
    const charge = chargeFor(admission, ending, start.request, run.policy.prices, this.startedAt);
    settleModel(run.ledger, start.place, admission, resultOf(charge, ending, 0), run.now());
  }

  /** Makes a reply's text the run's partial answer. A reply that only calls tools leaves that as it was. */
  #keepText(reply: Reply): void {
    const text = this.run.services.warnings.guarded("reading a reply", reply.text);
    if (text || reply.toolCalls.length === 0) this.run.partial.offer(text);
    this.start.conversation?.hear(reply);
  }

  /** A refusal as this call's caller may see it. */
  forCaller(error: BudgetExceededError): BudgetExceededError {
    const { conversation } = this.start;
    return conversation ? error.withPartial(conversation.partial()) : error;
  }

  /** Keeps what the next call of its conversation can build on. */
  #remember({ call }: ModelAdmission, ending: ModelEnding): void {
    const { request, turns, before } = this.start;
    const turn: Turn = {
      measured: undefined,
      model: this.name,
      cachedTokens: 0,
      history: call.history,
    };
    if (ending.error !== undefined) turns.rememberFailure(request, { ...turn, ...before });
    if (ending.type === "rejected") return;
    if (ending.type === "replied") {
      const { tokens } = ending.usage;
      turn.measured = {
        shape: request.shape,
        inputTokens: allInput(tokens),
        outputTokens: allOutput(tokens),
      };
      turn.cachedTokens = call.history?.seeCache(call, tokens) ?? 0;
      if (allInput(tokens) > call.inputTokens && !before?.measured)
        noteAddedInput(this.run, request, allInput(tokens));
    }
    if (request.forcesTool && ending.reply) {
      const calls = ending.reply.toolCalls.map(({ id, name }) => ({ id, name, args: undefined }));
      turn.forced = { calls, toolCalls: this.run.trajectory.totals.toolCalls };
    }
    turns.rememberReply(request, ending.reply, turn);
  }
}

const resultOf = (
  charge: ModelCharge,
  { type, reply, error }: ModelEnding,
  durationMs: number,
): ModelResult => ({
  ...charge,
  answered: reply !== undefined && error === undefined,
  measured: type === "replied",
  cut: reply?.cut ?? false,
  toolCalls: reply?.toolCalls.length ?? 0,
  durationMs,
});
