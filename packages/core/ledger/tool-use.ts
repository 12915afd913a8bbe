import { amountOf, atCap, USD } from "./amount.ts";
import { fit } from "./fit.ts";
import { historyOf, type Needs, usualCost } from "./keep-back.ts";
import type { Pressure } from "./ladder.ts";
import { GENERATION, type StepBudget } from "./ledger.ts";
import type { ModelCall } from "./model-call.ts";
import { reviewTools } from "./offered-tools.ts";
import { isWarm } from "./prompt-cache.ts";

/** What a model call may do with its tools. */
export interface ToolUsePlan {
  /** The model is told to answer with what it has. */
  final: boolean;
  /** Its tool choice forbids tools as well. */
  toolsOff: boolean;
  oneTool: boolean;
  dropTools: readonly string[];
  /** The prompt cache is worth more than dropping those tools. */
  keepCache: boolean;
  /**
   * Set when the tool choice was left alone to keep the cache. A reply with more tool calls than this must not
   * reach the caller: the call is then put to admission again, as one that insists.
   */
  mostToolCalls: number | undefined;
}

const AS_WRITTEN: ToolUsePlan = {
  final: false,
  toolsOff: false,
  oneTool: false,
  dropTools: [],
  keepCache: false,
  mostToolCalls: undefined,
};

interface Situation {
  needs: Needs;
  outputTokens: number;
  now: number;
  /** Undefined when the ladder does not apply. */
  pressure: Pressure | undefined;
  /** Money or time calls for the final answer. */
  mustAnswer: boolean;
}

export function planToolUse(budget: StepBudget, call: ModelCall, situation: Situation): ToolUsePlan {
  if (call.tools.length === 0) return AS_WRITTEN;
  const { ledger, place } = budget;
  const { needs, outputTokens, now, pressure, mustAnswer } = situation;
  const before = call.history?.changes;
  const output = Math.min(needs.enough, outputTokens);
  const offer = reviewTools(budget, call.tools, {
    around: place.kind === GENERATION ? undefined : place.kind,
    now,
    pressure,
    spokenFor: atCap(needs.worst, output)[USD] + (needs.kept?.[USD] ?? 0),
  });
  const noneFits = offer.dropped.length === call.tools.length;
  const final = mustAnswer || noneFits || (call.insists === true && before?.final === true);
  // Leaving the tool choice alone keeps the cache, so that is tried first while there is room to ask again.
  const tries = isWarm(call) && !call.insists && canAskAgain(budget, call, needs, output);
  if (final) {
    if (!tries || before?.final) return { ...AS_WRITTEN, final, toolsOff: true };
    const { oneTool = false, dropTools = [] } = before ?? {};
    return { ...AS_WRITTEN, final, oneTool, dropTools, mostToolCalls: 0 };
  }
  const tooWide = offer.callsLeft < historyOf(ledger, call).widest;
  const oneTool = (isWarm(call) && before?.oneTool === true) || (tooWide && !tries);
  const mostToolCalls = tooWide && !oneTool ? offer.callsLeft : undefined;
  // Tools that an earlier turn dropped stay dropped, since the cache is now that of the shorter list.
  const keepCache = call.cachedTokens > 0 && !offer.pastCeiling;
  const wereDropped = keepCache && before !== undefined && before.dropTools.length > 0;
  const dropTools = wereDropped ? before.dropTools : offer.dropped;
  return { ...AS_WRITTEN, oneTool, mostToolCalls, dropTools, keepCache: keepCache && !wereDropped };
}

/** Whether the call could be made again on a cold cache, after it has gone out on its warm one. */
function canAskAgain(budget: StepBudget, call: ModelCall, needs: Needs, least: number): boolean {
  const first = amountOf((each) => (each === USD ? usualCost(call) : needs.worst.base[each]));
  return fit(budget, needs.worst, { kept: first, settled: true }).tokens >= least;
}
