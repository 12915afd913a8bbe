import { type Amount, amountOf, USD, usdAmount } from "./amount.ts";
import { fit } from "./fit.ts";
import { type Needs, needsOf, usualCost } from "./keep-back.ts";
import type { StepBudget } from "./ledger.ts";
import { fullOutput, type ModelCall, worstCase } from "./model-call.ts";
import { cacheAtStake, isWarm } from "./prompt-cache.ts";

/** When a thinking budget must come down, the cap goes to this share of what fits, so that later turns can keep it. */
const LASTING = 1 / 3;

/**
 * Every turn holds its whole thinking budget, so a large one leaves much of a ceiling unusable, and lowering it
 * later empties the cache. So where the context and the thinking budget each take this share of a ceiling, the cap
 * starts at `EARLY_CAP`, which few turns of a tool loop reach.
 */
const LARGE = 0.05;
const EARLY_CAP = 16_384;

/** How a call's thinking budget bears on its cap. */
export interface Thinking {
  /** The call, with a cold cache if its budget must change. */
  call: ModelCall;
  needs: Needs;
  /** The least cap that keeps the budget as it is. 0 if there is none, or it has to change. */
  steadyCap: number;
  /** Set when the cap is lowered early, though the budget still fits. */
  lastingCap?: number;
  /** `steadyCap` fits only by using the room kept back for the answer. */
  usesKept?: boolean;
  /** Whether a cap that changes the budget has to last for later turns. */
  cached: boolean;
}

/** Keeps the thinking budget while it fits. Then it is lowered if that frees more than it costs. */
export function planThinking(budget: StepBudget, written: ModelCall, needs: Needs): Thinking {
  const cached = Boolean(written.cachesSettings && written.thinkingCap && written.exposure.cacheWrite);
  if (!cached) return { call: written, needs, steadyCap: 0, cached };
  const fixed = written.history?.changes?.thinkingCap;
  const steadyCap = Math.min(fullOutput(written), fixed ?? written.thinkingCap ?? 0);
  if (fit(budget, needs.worst, { settled: true }).tokens >= steadyCap) {
    if (lowersEarly(budget, written, needs, steadyCap))
      return { call: written, needs, steadyCap: 0, cached, lastingCap: EARLY_CAP };
    // A reply seldom uses up its thinking budget, so the room kept back gives way before the cache does.
    const crowded = fit(budget, needs.worst, { kept: needs.kept, settled: true }).tokens < steadyCap;
    const last = needs.last || (fixed !== undefined && isLastOnCache(budget, written, needs, steadyCap));
    return { call: written, needs: { ...needs, last }, steadyCap, cached, usesKept: crowded };
  }
  const call = { ...written, cachedTokens: 0 };
  const cold = needsOf(budget, call);
  const last = cold.last || !loweringPays(budget, written, cold);
  return { call, needs: { ...cold, last }, steadyCap: 0, cached };
}

/** Whether, after writing the cache again, the loop could still spend as much as that cost. */
function loweringPays(budget: StepBudget, warm: ModelCall, { worst, kept, enough }: Needs): boolean {
  if (!kept) return true;
  return fit(budget, worst, { kept: plusUsd(kept, cacheAtStake(warm)), settled: true }).tokens >= enough;
}

/** Whether this turn should be the answer, because the next would have to empty the cache and then only answer. */
function isLastOnCache(budget: StepBudget, call: ModelCall, needs: Needs, steadyCap: number): boolean {
  if (!needs.kept || !isWarm(call)) return false;
  const growth = call.history?.growth ?? 0;
  const next = worstCase(call, call.inputTokens + growth);
  if (fit(budget, next, { kept: usdAmount(usualCost(call)), settled: true }).tokens >= steadyCap)
    return false;
  return !loweringPays(budget, call, needsOf(budget, { ...call, cachedTokens: 0 }));
}

/** Whether a loop's thinking budget should come down now, while its cache is cold and the change is free. */
function lowersEarly(
  { accounts }: StepBudget,
  call: ModelCall,
  { worst, enough }: Needs,
  steadyCap: number,
): boolean {
  if (call.cachedTokens > 0 || call.tools.length === 0 || steadyCap <= EARLY_CAP || enough > EARLY_CAP)
    return false;
  const least = Math.min(worst.base[USD], worst.perToken[USD] * steadyCap);
  return accounts.some(({ limit, isDrawn }) => !isDrawn && least > limit[USD] * LARGE);
}

/** The cap to send, and the one that later turns must keep to if it changes the thinking budget. */
export function capWithThinking(thinking: Thinking, cap: number) {
  const { call, needs, steadyCap, cached, usesKept } = thinking;
  const fixed = call.history?.changes?.thinkingCap;
  if (!cached) return { outputTokens: cap, thinkingCap: undefined };
  if (steadyCap > 0 && cap >= steadyCap)
    return { outputTokens: fixed || usesKept ? steadyCap : cap, thinkingCap: fixed };
  const lasts = !needs.last && call.tools.length > 0;
  const outputTokens = lasts
    ? Math.min(cap, thinking.lastingCap ?? Math.max(needs.enough, Math.floor(cap * LASTING)))
    : cap;
  return { outputTokens, thinkingCap: outputTokens };
}

const plusUsd = (amount: Readonly<Amount>, usd: number): Amount =>
  amountOf((each) => amount[each] + (each === USD ? Math.ceil(usd) : 0));
