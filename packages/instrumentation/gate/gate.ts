import type { Context } from "@opentelemetry/api";
import {
  admitModel,
  demandOf,
  fullOutput,
  GENERATION,
  type ModelAdmission,
  type ModelCall,
  type Refusal,
} from "../../core/index.ts";
import { nextTurn } from "../clock.ts";
import { gateUnderExec } from "../exec/child.ts";
import type { Edits, ModelRequest, Rewritten, WireCall } from "../formats/index.ts";
import { keepAnswerTools } from "../frameworks/answer-tools.ts";
import { skippingAgents } from "../frameworks/skipped-agent.ts";
import { admit } from "../runs/admission.ts";
import { Conversation } from "../runs/conversation.ts";
import type { Run } from "../runs/run.ts";
import { attemptOf, placeOf, runOf, scopeOf } from "../runs/scope.ts";
import { activeContext } from "../telemetry/index.ts";
import { guarded } from "../warn.ts";
import { isMakersSdk } from "./client.ts";
import { describeCall } from "./describe-call.ts";
import { endpointOf } from "./endpoint.ts";
import { Flight } from "./flight.ts";
import { type ModelStart, ModelStep } from "./model-step.ts";
import { relayStream, relayWhole } from "./relay.ts";
import { type Turn, turnBefore } from "./turns.ts";
import { reportUnreadInvoke } from "./ungated.ts";

export interface GatedCall extends WireCall {
  signal?: AbortSignal | undefined;
  /** Sends the request in another way, if it can, should it turn out to be no model call. */
  otherwise?(): Promise<Response> | undefined;
}

/** Sends the attempt with these changes, under this signal in place of the caller's. */
export type Send = (changes: Rewritten, signal: AbortSignal | undefined) => Promise<Response>;

export type Gate = (wire: GatedCall, send: Send) => Promise<Response>;

/**
 * The gate: one POST from request to response. A model call is priced, admitted, sent and settled as a
 * step of the run that the calling code is in. Anything else is sent as it is.
 *
 * @throws BudgetExceededError if the call is refused or cut off, or its reply asks for too many tools.
 */
export const gate = skippingAgents(gateUnderExec(gateHere));

async function gateHere(wire: GatedCall, send: Send): Promise<Response> {
  const priced = guarded("pricing a request", () => price(wire));
  if (!priced) {
    reportUnreadInvoke(wire.url);
    return wire.otherwise?.() ?? send({}, wire.signal);
  }
  const { step, call } = priced;
  const { run } = step;
  const { request, place, conversation } = step.start;

  conversation?.callStarted();
  let admission: ModelAdmission | Refusal;
  try {
    const { signal } = wire;
    signal?.throwIfAborted();
    const verdict = admit<ModelAdmission>({
      run,
      kind: place.kind,
      signal,
      demand: () => demandOf(run.ledger, call),
      ask: (moment) => admitModel(run.ledger, place, call, moment),
    });
    admission = verdict instanceof Promise ? await verdict : verdict;
  } catch (error) {
    conversation?.callEnded(true);
    throw error;
  }
  if (admission.type === "refuse") return refuse(step, admission);

  const flight = new Flight(step, admission, wire.signal);
  const edits = keepAnswerTools(editsOf(admission, step.start), request, wire, step.start.context);
  let response: Response;
  try {
    response = await send(guarded("rewriting a request", () => request.rewrite(edits)) ?? {}, flight.signal);
  } catch (error) {
    flight.lost(error, undefined);
    throw flight.cutOff ?? error;
  }
  const { ok, status, body, headers } = response;
  if (!ok || !body) {
    flight.rejected(status);
    return response;
  }
  const header = (name: string) => headers.get(name) ?? undefined;
  const openReader = () => request.readReply({ contentType: header("content-type") ?? "", header });
  const relayed = { response, body, model: step.name, flight, openReader };
  return request.stream ? relayStream(relayed) : await relayWhole(relayed, isMakersSdk(wire));
}

/** Finds the call's run and its worst case. Undefined if it is no model call. */
function price(wire: WireCall): { step: ModelStep; call: ModelCall } | undefined {
  const request = endpointOf(wire.url).format?.read(wire);
  if (!request) return undefined;
  const context = activeContext();
  const scope = scopeOf(context);
  const before = turnBefore(request);
  let run = runOf(scope);
  let conversation: Conversation | undefined;
  if (!run) {
    conversation = before?.conversation?.run ? before.conversation : new Conversation(request.model, context);
    run = conversation.run as NonNullable<typeof run>;
  }
  const toolsAreSteps = wasRealTool(run, before, request, context) || !request.forcesTool;
  if (run.wireTools.waiting) run.wireTools.answer(request.toolResults());
  const attempt = attemptOf(run, scope, request.key);
  const place = placeOf(scope, scope.kind ?? GENERATION);
  const step = new ModelStep(run, {
    request,
    place,
    attempt,
    context,
    conversation,
    before,
    listener: scope.listener,
    toolsAreSteps,
  });
  const call = describeCall(request, run, before, attempt > 1);
  if (scope.listener) call.on = undefined;
  // A signature covers the body, so such a request goes as written or not at all.
  if (wire.header("authorization")?.startsWith("AWS4-")) {
    Object.assign(call, { leastOutputTokens: fullOutput(call), tools: [], on: undefined });
  }
  return { step, call };
}

/** A forced tool's call is taken for the answer itself until a result for it comes back. It is noted then. */
function wasRealTool(run: Run, before: Turn | undefined, request: ModelRequest, context: Context): boolean {
  if (!before?.forced || request.toolResults().length === 0) return false;
  // If the count has moved, the call was held on the wire or a hook has seen it.
  const uncounted = !run.wireTools.waiting && run.totals.toolCalls === before.forced.toolCalls;
  if (uncounted) for (const call of before.forced.calls) run.wireTools.note(call, context);
  return true;
}

function editsOf(
  { call, capped, outputTokens, toolsOff, oneTool, dropTools, keepCache }: ModelAdmission,
  { request, listener }: ModelStart,
): Edits {
  const switched = call.model !== request.model;
  return {
    maxOutputTokens: capped ? outputTokens : undefined,
    model: switched ? call.model : undefined,
    toolsOff,
    oneTool,
    dropTools: dropTools.length > 0 ? dropTools : undefined,
    keepCache,
    logprobs: listener?.logprobs,
  };
}

async function refuse(step: ModelStep, refusal: Refusal): Promise<Response> {
  const { request, conversation } = step.start;
  const error = step.refuse(refusal);
  conversation?.callEnded(false);
  // An agent that catches refusals and tries again at once would otherwise starve every timer.
  await nextTurn();
  const { exhaustedMessage } = step.run.ledger.policy;
  if (exhaustedMessage === undefined || !request.stream || refusal.severity === "skips") throw error;
  const { contentType, body } = request.answer(exhaustedMessage);
  return new Response(body as string, { headers: { "content-type": contentType } });
}
