import { binding } from "./decide.ts";
import type { Ledger, Place, StepBudget } from "./ledger.ts";
import type { ModelCall } from "./model-call.ts";
import { sharedOutput } from "./output-cap.ts";
import { planModel } from "./plan-model.ts";

/** Anthropic calls its count an estimate, which may differ a little from the bill. */
const COUNT_MARGIN = 1.01;
/** Covers what admission may add to a counted request: a tool choice, and the words that ask for a final answer. */
const EDIT_TOKENS = 96;

/** The input tokens to hold for a request that its provider has counted. */
export const withCountMargin = (count: number): number => count * COUNT_MARGIN + EDIT_TOKENS;

/** No text or picture is estimated at more than this many times its count. */
const MOST_OVERESTIMATE = 8;

/** A count takes a round trip, which fewer estimated tokens than this are not worth. */
const LEAST_TO_COUNT = 2000;
/** Nor is it worth one unless it could raise the output cap by this factor. */
const WORTH_A_COUNT = 1.25;

/**
 * Whether the call might fare better, or be held more safely, if the provider counted its input. Only enforced
 * ceilings count, so shadow mode asks for no count.
 */
export function estimateDecides(ledger: Ledger, place: Place, call: ModelCall, now: number): boolean {
  const budget: StepBudget = { ledger, place, accounts: binding(ledger.accountsFor(place)) };
  const { inputTokens, countedTokens = inputTokens } = call;
  if (ledger.ended || (inputTokens - countedTokens < LEAST_TO_COUNT && !call.unseenInput)) return false;
  const planFor = (sent: ModelCall) =>
    planModel(budget, sent, { now, mayWait: true, contenders: 1 }, ledger.enforced);
  const plan = planFor(call);
  if (call.unseenInput && (plan.type === "wait" || (plan.type === "admit" && !plan.covered))) return true;
  const isWhole = plan.type === "admit" && plan.rungs.length === 0 && plan.outputTokens >= sharedOutput(call);
  if (isWhole && plan.thinkingCap === call.history?.changes?.thinkingCap) return false;

  const least = countedTokens + Math.ceil((inputTokens - countedTokens) / MOST_OVERESTIMATE);
  const best = planFor({ ...call, inputTokens: least, countedTokens: least, unseenInput: false });
  if (best.type !== "admit") return plan.type === "refuse" && best.type !== "refuse";
  if (plan.type !== "admit") return plan.type === "refuse";
  return best.rungs.length < plan.rungs.length || best.outputTokens > plan.outputTokens * WORTH_A_COUNT;
}
