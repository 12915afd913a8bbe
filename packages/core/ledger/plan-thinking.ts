import { type Amount, amountOf, USD, usdAmount } from "./amount.ts";
import { fit } from "./fit.ts";
import { cacheAtStake, type Needs, needsOf, usualCost } from "./keep-back.ts";
import type { Standing } from "./ledger.ts";
import { fullOutput, type ModelCall, worstCase } from "./model-call.ts";

// Claude caches a conversation together with its tool choice and thinking budget. A change to either has the
// whole conversation written again, at over twelve times the price of reading it.

/** A cap that changes the thinking budget goes down to this share of what fits, so that it can stay there. */
const LASTING = 1 / 3;

/**
 * Where the context and the thinking budget each take this share of a ceiling, the budget would strand much of
 * it and be dear to change later. The cap then starts at `EARLY_CAP`, which few turns of a tool loop reach.
 */
const LARGE = 0.05;
const EARLY_CAP = 16_384;

export const isWarm = (call: ModelCall): boolean => call.cachesSettings === true && call.cachedTokens > 0;

/** How a call's thinking budget bears on its cap. */
export interface Thinking {
  /** The call, with a cold cache if its budget must change. */
  call: ModelCall;
  needs: Needs;
  /** The least cap that keeps the budget as it is. 0 if there is none, or it has to change. */
  steadyCap: number;
  /** The cap to lower it to, where that is not because it has stopped fitting. */
  lastingCap?: number;
  /** That cap reaches into the room kept back. */
  usesKept?: boolean;
  /** Whether a cap that changes the budget has to last for later turns. */
  cached: boolean;
}

/** Keeps the thinking budget while it fits. Then it is lowered if that frees more than it costs. */
export function planThinking(standing: Standing, written: ModelCall, needs: Needs): Thinking {
  const cached = Boolean(written.cachesSettings && written.thinkingCap && written.exposure.cacheWrite);
  if (!cached) return { call: written, needs, steadyCap: 0, cached };
  const fixed = written.history?.changes?.thinkingCap;
  const steadyCap = Math.min(fullOutput(written), fixed ?? written.thinkingCap ?? 0);
  if (fit(standing, needs.worst, { settled: true }).tokens >= steadyCap) {
    if (lowersEarly(standing, written, needs, steadyCap))
      return { call: written, needs, steadyCap: 0, cached, lastingCap: EARLY_CAP };
    // A reply seldom uses up its thinking budget, so the room kept back gives way before the cache does.
    const crowded = fit(standing, needs.worst, { kept: needs.kept, settled: true }).tokens < steadyCap;
    const last = needs.last || (fixed !== undefined && isLastOnCache(standing, written, needs, steadyCap));
    return { call: written, needs: { ...needs, last }, steadyCap, cached, usesKept: crowded };
  }
  const call = { ...written, cachedTokens: 0 };
  const cold = needsOf(standing, call);
  const last = cold.last || !loweringPays(standing, written, cold);
  return { call, needs: { ...cold, last }, steadyCap: 0, cached };
}

/** Whether, after writing the cache again, the loop could still spend as much as that cost. */
function loweringPays(standing: Standing, warm: ModelCall, { worst, kept, enough }: Needs): boolean {
  if (!kept) return true;
  return fit(standing, worst, { kept: plusUsd(kept, cacheAtStake(warm)), settled: true }).tokens >= enough;
}

/** Whether the next turn would have to empty the cache only to answer, which this one can do on it. */
function isLastOnCache(standing: Standing, call: ModelCall, needs: Needs, steadyCap: number): boolean {
  if (!needs.kept || !isWarm(call)) return false;
  const growth = call.history?.growth ?? 0;
  const next = worstCase(call, call.inputTokens + growth);
  if (fit(standing, next, { kept: usdAmount(usualCost(call)), settled: true }).tokens >= steadyCap)
    return false;
  return !loweringPays(standing, call, needsOf(standing, { ...call, cachedTokens: 0 }));
}

/** Whether a loop's thinking budget should come down now, while its cache is cold and the change is free. */
function lowersEarly(
  { accounts }: Standing,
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

/** Whether the call could be made again on a cold cache, after it has gone out on its warm one. */
export function canAskAgain(standing: Standing, call: ModelCall, needs: Needs, least: number): boolean {
  const first = amountOf((each) => (each === USD ? usualCost(call) : needs.worst.base[each]));
  return fit(standing, needs.worst, { kept: first, settled: true }).tokens >= least;
}

const plusUsd = (amount: Readonly<Amount>, usd: number): Amount =>
  amountOf((each) => amount[each] + (each === USD ? Math.ceil(usd) : 0));
