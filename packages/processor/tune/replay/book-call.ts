import {
  admitModel,
  allInput,
  allOutput,
  estimateDecides,
  type ModelAdmission,
  type ModelCall,
  type ModelMoment,
  type ModelResult,
  type Nanos,
  type Place,
  type Refusal,
  settleModel,
  type Tokens,
  type Wait,
} from "../../../core/index.ts";
import type { Agent } from "./agents.ts";
import type { Booking } from "./book-step.ts";
import type { Progress } from "./conversation.ts";
import type { RecordedStep } from "./recording.ts";

/** The providers that count a request's input when the gate asks. */
const COUNTS_INPUT = /^(anthropic|openai|gcp\..*)$/;

/** A recorded model call, and who makes it. */
export interface Asking extends Progress {
  agent: Agent;
  place: Place;
  step: RecordedStep;
}

/** Puts a recorded model call to the ledger, as the gate would. `moment` must say how many calls start with it. */
export function bookCall(asking: Asking, written: ModelCall, moment: ModelMoment): Booking | Wait | Refusal {
  const { agent, place, step, counted } = asking;
  const { ledger } = agent;
  const conversation = agent.conversationOf(step);
  const call = conversation.describe(written, step, asking);
  const countable = !counted && allInput(step.tokens) > 0 && COUNTS_INPUT.test(step.provider ?? "");
  if (countable && estimateDecides(ledger, place, call, moment.now))
    return { type: "admit", again: "counted", settle() {} };
  const admission = admitModel(ledger, place, call, moment);
  if (admission.type === "refuse") conversation.allow(0, place);
  if (admission.type !== "admit") return admission as Wait | Refusal;

  const tokens = conversation.usedBy(admission, step);
  // A model that is told to answer does so, and a reply that is cut short calls no tool.
  const last = admission.final || allOutput(tokens) < allOutput(step.tokens);
  const allowed = last ? 0 : admission.oneTool ? 1 : Infinity;
  const toolCalls = Math.min(allowed, step.toolCalls);
  conversation.allow(allowed, place);
  return {
    type: "admit",
    again: toolCalls > (admission.mostToolCalls ?? Infinity) ? "insists" : undefined,
    settle: (now) => settleModel(ledger, place, admission, resultOf(admission, step, tokens, toolCalls), now),
  };
}

function resultOf(
  { call }: ModelAdmission,
  step: RecordedStep,
  tokens: Tokens,
  toolCalls: number,
): ModelResult {
  const cost = tokens === step.tokens && call.model === step.name ? step.cost : costOf(call, step, tokens);
  const margin = call.price?.margin ?? 1;
  const guessedPrice = margin > 1 || call.price?.guessesTier?.(call.exposure.serviceTier ?? "") === true;
  // Where the price is known, an estimate means that the usage never came, so what the call held stays held.
  const measured = step.basis !== "estimated" || guessedPrice;
  return {
    cost,
    tokens,
    mostCost: cost * margin,
    mostOutput: measured || step.held === 0 ? undefined : Infinity,
    answered: step.outcome === "ok",
    measured,
    cut: allOutput(tokens) < allOutput(step.tokens),
    toolCalls,
    durationMs: step.durationMs,
  };
}

/** What a changed call costs. On its own model it keeps the fees or the discount that its recording shows. */
function costOf({ model, price, exposure }: ModelCall, step: RecordedStep, used: Tokens): Nanos {
  if (!price) return step.cost;
  const { serviceTier, regional, cacheWrite } = exposure;
  const listed = (tokens: Tokens) => {
    const details = cacheWrite === "1h" ? { cache_write_1h_tokens: tokens.cacheWrite } : undefined;
    return price.cost({ tokens, details, serviceTier, regional }).total;
  };
  // A cheaper model is taken to write as much as the recorded one.
  if (model !== step.name) return listed(used);
  const [was, is] = [listed(step.tokens), listed(used)];
  return step.cost >= was ? step.cost + is - was : Math.round((step.cost * is) / was);
}
