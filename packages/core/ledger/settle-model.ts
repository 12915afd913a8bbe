import type { Nanos } from "../money.ts";
import { allInput, allOutput, type Tokens, type Usage } from "../usage.ts";
import type { ModelAdmission } from "./admit-model.ts";
import { type Amount, atCap, excess, modelAmount, NOTHING, USD, usdAmount } from "./amount.ts";
import { type Ledger, type Place, VERIFICATION } from "./ledger.ts";
import { fullOutput, likelyInput, likelyUsage, worstCase } from "./model-call.ts";
import { underUsdCeiling } from "./plan-model.ts";
import { worstWithUnseen } from "./unseen-input.ts";

export interface ModelResult {
  cost: Nanos;
  tokens: Tokens;
  /** The most that it can have cost, where its price is a guess. */
  mostCost?: Nanos | undefined;
  /** Set when its usage never came: the most output, per choice, that may still be billed. */
  mostOutput?: number | undefined;
  /** The reply came whole. */
  answered: boolean;
  /** The tokens are the provider's count, so they say what this run's calls are like. */
  measured: boolean;
  /** The output cap ended the reply. */
  cut: boolean;
  toolCalls: number;
  durationMs: number;
}

/** Books a model call. What may be billed beyond an estimate stays held against the run's ceilings. */
export function settleModel(
  ledger: Ledger,
  place: Place,
  admission: ModelAdmission,
  result: ModelResult,
  now: number,
): void {
  admission.hold.settle(...book(ledger, place, admission, result, now));
}

/** Replaces the estimate of a settled call with the count that has come since. */
export function correctModel(
  ledger: Ledger,
  place: Place,
  admission: ModelAdmission,
  result: ModelResult,
  now: number,
): void {
  admission.hold.correct(...book(ledger, place, admission, result, now));
}

function book(
  ledger: Ledger,
  place: Place,
  admission: ModelAdmission,
  result: ModelResult,
  now: number,
): [used: Amount, unconfirmed: Readonly<Amount>] {
  const { call, amount, outputTokens, covered } = admission;
  const { cost, tokens, mostCost, mostOutput, toolCalls, durationMs } = result;
  if (result.answered && result.measured) {
    const seen = {
      estimatedInput: Math.max(call.inputTokens, allInput(tokens)),
      inputTokens: allInput(tokens),
      outputTokens: allOutput(tokens),
      toolCalls,
      durationMs,
    };
    ledger.history.see(seen, now);
    call.history?.see(seen, now);
    call.usual?.see(call, tokens);
  }
  if (result.answered) {
    ledger.answered();
    if (place.kind === VERIFICATION) ledger.verify();
  }
  if (result.cut && outputTokens < fullOutput(call)) ledger.note("output_cut", now);
  if (cost > amount[USD] && underUsdCeiling(admission.hold)) ledger.note("overrun", now);

  const used = modelAmount(cost, tokens, call.retry ? 1 : 0);
  if (mostOutput === undefined)
    return [used, mostCost === undefined ? NOTHING : excess(usdAmount(mostCost), used)];
  const worst = covered ? worstWithUnseen(call) : worstCase(call);
  return [used, excess(atCap(worst, Math.min(outputTokens, mostOutput)), used)];
}

/** Stands in for the usual reply until one has finished. */
const FIRST_GUESS = 512;

/** What was read of a reply before it stopped. */
export interface SeenReply {
  /** Its usage so far. Where that has no input, the request's is estimated. */
  usage: Usage | undefined;
  /** The tokens that it showed, of all choices together. */
  outputTokens: number;
  /** It came to its end and hides no reasoning, so what it showed is all there was. */
  whole: boolean;
}

/** The best estimate of a call whose usage never came: what was seen, or the usual reply if that is more. */
export function estimateUsage({ call, outputTokens }: ModelAdmission, seen?: SeenReply): Usage {
  const usual = seen?.whole ? 0 : Math.min(outputTokens, call.usual?.output ?? FIRST_GUESS) * call.choices;
  const shown = Math.max(seen?.outputTokens ?? 0, seen?.usage ? allOutput(seen.usage.tokens) : 0);
  const output = Math.min(outputTokens * call.choices, Math.max(usual, shown));
  if (seen?.usage && allInput(seen.usage.tokens) > 0)
    return { ...seen.usage, tokens: { ...seen.usage.tokens, output, reasoning: 0 } };
  const cachedTokens = call.cachedTokens || Math.floor(likelyInput(call) * (call.usual?.cachedShare ?? 0));
  return likelyUsage({ ...call, cachedTokens }, output);
}
