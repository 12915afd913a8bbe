import type { Context } from "@opentelemetry/api";
import {
  fullOutput,
  GENERATION,
  type ModelAdmission,
  type ModelCall,
  type Refusal,
  UsualReplies,
} from "../../core/index.ts";
import type { ModelRequest } from "../formats/index.ts";
import { nextTurn } from "../run/clock.ts";
import { pausedUntil } from "../run/pause.ts";
import { Run } from "../run/run.ts";
import type { Runtime } from "../run/runtime.ts";
import { attemptOf, placeOf, scopeOf } from "../run/scope.ts";
import { WireTools } from "../run/wire-tools.ts";
import type { Admit, AdmittedCall, ReadCall } from "./call.ts";
import { CallInFlight } from "./call-in-flight.ts";
import { describeCall, warnOfFamilyPrice } from "./describe-call.ts";
import { exhaustedMessageFor } from "./exhausted-message.ts";
import { Joiner } from "./joining/joiner.ts";
import { ModelStep } from "./model-step.ts";
import { type Turn, Turns } from "./turns.ts";
import { type PricedCall, verdictOn } from "./verdict.ts";

/** What is kept of earlier calls. */
interface Memory {
  joiner: Joiner;
  turns: Turns;
  usualReplies: UsualReplies;
}

/** Admission by the ledgers of this process. */
export function admitModelCalls(runtime: Runtime): Admit {
  const memory = { joiner: new Joiner(runtime), turns: new Turns(), usualReplies: new UsualReplies() };
  return async (read) => {
    const priced = runtime.warnings.guarded("pricing a request", () => price(runtime, memory, read));
    if (!priced) return unpriced(read);
    const { step } = priced;
    const { conversation } = step.start;

    read.onRun?.(step.run);
    conversation?.callStarted();
    let admission: ModelAdmission | Refusal;
    try {
      admission = await verdictOn(priced, read);
    } catch (error) {
      // An SDK that stopped waiting sends the same request again, which must join the same pause.
      conversation?.callEnded(true, pausedUntil(step.run) !== undefined);
      throw error;
    }
    if (admission.type === "refuse") return refuse(step, admission);
    warnOfFamilyPrice(step.run, admission.call);
    return new CallInFlight(step, admission, read.signal);
  };
}

/** Finds the call's run and its worst case. */
function price(runtime: Runtime, { joiner, turns, usualReplies }: Memory, read: ReadCall): PricedCall {
  const { request } = read;
  const context = runtime.telemetry.activeContext();
  const scope = scopeOf(context);
  const before = turns.before(request);
  const owner = runtime.runOf(scope) ?? joiner.join(read, context);
  const [run, conversation] = owner instanceof Run ? [owner] : [owner.run, owner];

  const forcedRealTool = countForcedTool(run, before, request, context);
  const toolsAreSteps = forcedRealTool || !request.forcesTool;
  const wireTools = run.featureIfUsed(WireTools);
  if (wireTools?.waiting) wireTools.answer(request.toolResults());
  const attempt = attemptOf(run, scope, request.key);
  const place = placeOf(scope, scope.kind ?? GENERATION);
  const { listener } = scope;
  const start = {
    request,
    place,
    attempt,
    context,
    conversation,
    turns,
    before,
    listener,
    toolsAreSteps,
  };

  const describe = (counted?: number): ModelCall => {
    const call = describeCall({ request, run, before, retry: attempt > 1, usualReplies }, counted);
    // Whoever listens for the reply must hear only one.
    call.insists = read.insists || listener !== undefined;
    if (listener || read.keepModel || read.signed) call.on = undefined;
    return read.signed ? { ...call, leastOutputTokens: fullOutput(call), tools: [] } : call;
  };
  return { step: new ModelStep(run, start), call: describe(), describe };
}

/**
 * A call of a forced tool is usually structured output, and no step. If this request carries a result for one,
 * it was a real tool after all: it is counted now, and the result is true.
 */
function countForcedTool(
  run: Run,
  before: Turn | undefined,
  request: ModelRequest,
  context: Context,
): boolean {
  if (!before?.forced || request.toolResults().length === 0) return false;
  const wireTools = run.feature(WireTools);
  // If the count has moved, the call was held on the wire or a hook has seen it.
  const uncounted = !wireTools.waiting && run.trajectory.totals.toolCalls === before.forced.toolCalls;
  if (uncounted) for (const call of before.forced.calls) wireTools.note(call, context);
  return true;
}

async function refuse(step: ModelStep, refusal: Refusal): ReturnType<Admit> {
  const { request, conversation } = step.start;
  const error = step.forCaller(step.refuse(refusal));
  conversation?.callEnded(false);
  // An agent that catches refusals and tries again at once would otherwise starve every timer.
  await nextTurn();
  const exhaustedMessage = exhaustedMessageFor(step.run.ledger.policy, refusal);
  if (exhaustedMessage === undefined || !request.stream || refusal.severity === "skips") throw error;
  return { type: "answer", text: exhaustedMessage };
}

/** A fault of ours must not break the caller's call, so it goes out as written and is not booked. */
const unpriced = ({ signal }: ReadCall): AdmittedCall => ({
  type: "admitted",
  edits: { noUsage: true },
  needsCap: false,
  checksTools: false,
  signal,
  holdTools: async () => undefined,
  stalled() {},
  settle: async () => undefined,
});
