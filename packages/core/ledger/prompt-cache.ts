import { likelyCost, type ModelCall } from "./model-call.ts";

// Claude caches a conversation together with its tool choice and thinking budget. A change to either has the
// whole conversation written again, at over twelve times the price of reading it.

/** Whether the call has a cache that such a change would empty. */
export const isWarm = (call: ModelCall): boolean => call.cachesSettings === true && call.cachedTokens > 0;

/** What a change of tool choice or thinking budget would add to the call's cost, by emptying its cache. */
export function cacheAtStake(call: ModelCall): number {
  if (!call.cachesSettings || !call.price) return 0;
  return (likelyCost({ ...call, cachedTokens: 0 }, 0) - likelyCost(call, 0)) * call.price.margin;
}
