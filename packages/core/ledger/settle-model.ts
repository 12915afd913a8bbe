import type { Nanos } from "../money.ts";
import { allInput, allOutput, type Tokens } from "../usage.ts";
import type { ModelAdmission } from "./admit-model.ts";
import { type Amount, atCap, excess, modelAmount, USD, usdAmount } from "./amount.ts";
import { type Ledger, type Place, VERIFICATION } from "./ledger.ts";
import { fullOutput, worstCase } from "./model-call.ts";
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

/**
 * Books a model call. What may be billed beyond an estimate stays held against the run's ceilings. If the
 * provider's count comes later, settle the call again: the new figures replace the old.
 */
export function settleModel(
  ledger: Ledger,
  place: Place,
  admission: ModelAdmission,
  result: ModelResult,
  now: number,
): void {
  const { call, amount, outputTokens, hold, shadowOutputTokens = Infinity } = admission;
  const { cost, tokens, toolCalls, durationMs } = result;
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
  // Dated from the call's start, so that its cost counts as money at stake.
  if (result.measured && allOutput(tokens) > shadowOutputTokens * call.choices)
    ledger.note("output_cut", now - durationMs);
  if (cost > amount[USD] && underUsdCeiling(hold)) ledger.note("overrun", now);

  const used = modelAmount(cost, tokens, call.retry ? 1 : 0);
  const unconfirmed = excess(mostBilled(admission, result), used);
  if (hold.isOpen) hold.settle(used, unconfirmed);
  else hold.correct(used, unconfirmed);
}

/** The most that the provider can bill for a call whose charge is an estimate. For any other, nothing. */
function mostBilled(
  { call, outputTokens, covered }: ModelAdmission,
  { mostCost = 0, mostOutput }: ModelResult,
): Amount {
  if (mostOutput === undefined) return usdAmount(mostCost);
  const worst = covered ? worstWithUnseen(call) : worstCase(call);
  return atCap(worst, Math.min(outputTokens, mostOutput));
}
