import { type Amount, atCap, type WorstCase } from "./amount.ts";
import { fit } from "./fit.ts";
import type { StepBudget } from "./ledger.ts";
import { type ModelCall, worstCase } from "./model-call.ts";
import { overCeiling, type Refusal, type Wait } from "./refusal.ts";

/** The largest context in common use, where the catalogue does not give a model's. */
const UNKNOWN_WINDOW = 1_048_576;

/** A call's worst case if what the provider adds to it fills the model's context. */
export function worstWithUnseen(call: ModelCall): WorstCase {
  if (!call.unseenInput) return worstCase(call);
  return worstCase(call, Math.max(call.inputTokens, call.price?.contextWindow ?? UNKNOWN_WINDOW));
}

/**
 * What to hold for a call with unseen input. Such calls go out together only as far as every ceiling covers a
 * full context for each. One that is not covered goes alone, so no more than one call can pass a ceiling.
 */
export function holdForUnseen(
  budget: StepBudget,
  call: ModelCall,
  outputTokens: number,
  { kept, mayWait }: { kept: Readonly<Amount> | undefined; mayWait: boolean },
): { type: "hold"; amount: Amount; covered: boolean } | Wait | Refusal {
  const worst = worstWithUnseen(call);
  const short = budget.accounts
    .map((account) => fit({ ...budget, accounts: [account] }, worst, { kept }))
    .filter(({ tokens }) => tokens < outputTokens);
  const amount = atCap(worst, outputTokens);
  if (short.length === 0) return { type: "hold", amount, covered: true };
  const { account, dimension = 0 } = short.find(({ account }) => account?.unseenCalls) ?? {};
  if (!account) return { type: "hold", amount: atCap(worstCase(call), outputTokens), covered: false };
  return mayWait ? { type: "wait", account } : overCeiling(account, dimension, amount[dimension], "blocks");
}
