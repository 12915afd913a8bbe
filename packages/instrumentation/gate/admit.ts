import type { Context } from "@opentelemetry/api";
import {
  admitModel,
  demandOf,
  estimateDecides,
  fullOutput,
  GENERATION,
  type ModelAdmission,
  type ModelCall,
  type Refusal,
  UsualReplies,
} from "../../core/index.ts";
import type { ModelRequest } from "../formats/index.ts";
import { admit } from "../run/admission.ts";
import { nextTurn } from "../run/clock.ts";
import type { Run } from "../run/run.ts";
import type { Runtime } from "../run/runtime.ts";
import { attemptOf, placeOf, scopeOf } from "../run/scope.ts";
import { WireTools } from "../run/wire-tools.ts";
import type { Admit, AdmittedCall, ReadCall } from "./call.ts";
import { CallInFlight } from "./call-in-flight.ts";
import { describeCall, warnOfFamilyPrice } from "./describe-call.ts";
import { OwnAnswer } from "./joining/own-answer.ts";
import { ModelStep } from "./model-step.ts";
import { type Turn, Turns } from "./turns.ts";

/** Stands for a verdict until the provider has counted the call's input. */
const COUNT_FIRST = { type: "admit", uncounted: true } as const;

/** Admission by the ledgers of this process. */
export function admitModelCalls(runtime: Runtime): Admit {
  const turns = new Turns();
  const usualReplies = new UsualReplies();
  return async (read) => {
    const priced = runtime.warnings.guarded("pricing a request", () =>
      price(runtime, turns, usualReplies, read),
    );
    if (!priced) return unpriced(read);
    const { step } = priced;
    const { conversation } = step.start;

    conversation?.callStarted();
    let admission: ModelAdmission | Refusal;
    try {
      admission = await verdictOn(priced, read);
    } catch (error) {
      conversation?.callEnded(true);
      throw error;
    }
    if (admission.type === "refuse") return refuse(step, admission);
    warnOfFamilyPrice(step.run, admission.call);
    return new CallInFlight(step, admission, read.signal);
  };
}

interface Priced {
  step: ModelStep;
  call: ModelCall;
  /** The same call, with the provider's count of its input. */
  counted(tokens: number): ModelCall;
}

/** Waits for the ledger's verdict. Where that hangs on the input estimate, the provider is asked for a count. */
async function verdictOn(
  priced: Priced,
  { signal, countInput }: ReadCall,
): Promise<ModelAdmission | Refusal> {
  const { run, start } = priced.step;
  const { ledger } = run;
  const { place } = start;
  const verdictWith = <Early extends { type: "admit" }>(
    call: ModelCall,
    early?: (now: number) => Early | undefined,
  ) => {
    signal?.throwIfAborted();
    return admit<ModelAdmission | Early>({
      run,
      kind: place.kind,
      signal,
      demand: () => demandOf(ledger, call),
      ask: (moment) => early?.(moment.now) ?? admitModel(ledger, place, call, moment),
    });
  };
  const unseen = start.request.unseenInput(start.before?.measured);
  // No count covers what hosted tools will find.
  const countable = countInput !== undefined && (!unseen || unseen.stored);
  const verdict = await verdictWith(priced.call, (now) =>
    countable && estimateDecides(ledger, place, priced.call, now) ? COUNT_FIRST : undefined,
  );
  if (!("uncounted" in verdict)) return verdict;
  const tokens = await countInput?.();
  return verdictWith<never>(tokens === undefined ? priced.call : priced.counted(tokens));
}

/** Finds the call's run and its worst case. */
function price(runtime: Runtime, turns: Turns, usualReplies: UsualReplies, read: ReadCall): Priced {
  const { request } = read;
  const context = runtime.telemetry.activeContext();
  const scope = scopeOf(context);
  const before = turns.before(request);
  const around = runtime.runOf(scope);
  const continued = before?.conversation?.run && before.conversation;
  const conversation = around
    ? undefined
    : (continued ?? runtime.conversations.start(request.model, context));
  const run = (around ?? conversation?.run) as Run;

  const toolsAreSteps = wasRealTool(run, before, request, context) || !request.forcesTool;
  const wireTools = run.feature(WireTools);
  if (wireTools.waiting) wireTools.answer(request.toolResults());
  const attempt = attemptOf(run, scope, request.key);
  const place = placeOf(scope, scope.kind ?? GENERATION);
  const { listener } = scope;
  const ownAnswer = conversation && new OwnAnswer(run, request.transcript, conversation === continued);
  const start = {
    request,
    place,
    attempt,
    context,
    conversation,
    ownAnswer,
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
  return { step: new ModelStep(run, start), call: describe(), counted: describe };
}

/** A forced tool's call is taken for the answer itself until a result for it comes back. It is noted then. */
function wasRealTool(run: Run, before: Turn | undefined, request: ModelRequest, context: Context): boolean {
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
  const { exhaustedMessage } = step.run.ledger.policy;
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
