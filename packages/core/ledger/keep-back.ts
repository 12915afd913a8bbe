import { type Amount, atCap, excess, RETRIES, UNCACHED, USD, type WorstCase } from "./amount.ts";
import type { CallHistory } from "./call-history.ts";
import { fit } from "./fit.ts";
import type { Ledger, StepBudget } from "./ledger.ts";
import { fullOutput, leastOutput, likelyCost, likelyInput, type ModelCall, worstCase } from "./model-call.ts";
import { comfortableOutput } from "./output-cap.ts";
import { cacheAtStake } from "./prompt-cache.ts";

/** The shortest answer worth keeping room for, until the run has shown longer ones. */
const ANSWER_TOKENS = { plain: 512, reasoning: 2048 };

/** An answer is left this many times the length of the longest reply before it. */
const LONGER = 1.25;

/** The room kept for an answer of guessed length is at most this share of a ceiling, or a small one would fit no loop. */
const MOST_FOR_A_GUESS = 0.05;

/**
 * A model may ignore the words that ask for its answer, and is then asked again with tools off. Room for that second
 * request is kept where the prompt cache that asking in words saves is worth this many usual calls.
 */
const WORTH_ASKING_TWICE = 5;

export const historyOf = (ledger: Ledger, call: ModelCall): CallHistory => call.history ?? ledger.history;

/** What a call needs, and what it should leave for the answer after it. */
export interface Needs {
  worst: WorstCase;
  /** An output cap that is unlikely to cut its reply. */
  enough: number;
  /** The worst case of the final answer. Undefined if the run keeps nothing back. */
  answer: Amount | undefined;
  /** What to leave unused beyond this call's own worst case. */
  kept: Amount | undefined;
  /** Whether it fits only by using that room. */
  last: boolean;
}

/**
 * Only the call being sent needs its worst case. It will probably cost less, and what that leaves counts towards
 * the answer, which needs its own worst case only once this call has settled. Between them the two have room for
 * one long reply and one usual one. So a run can still end with no answer, if the cache misses on the call before
 * the last, or if a tool's result is far larger than those before it.
 */
export function needsOf(budget: StepBudget, call: ModelCall): Needs {
  const { ledger } = budget;
  const worst = worstCase(call);
  const long = answerTokens(budget, call, worst);
  const enough = Math.max(long, call.tools.length === 0 ? comfortableOutput(call) : 0);
  if (!ledger.policy.keepBack) return { worst, enough, answer: undefined, kept: undefined, last: false };

  const history = historyOf(ledger, call);
  const growth = history.growth || long;
  const usualCall = usualCost(call, history);
  const asksTwice = call.tools.length > 0 && cacheAtStake(call) > usualCall * WORTH_ASKING_TWICE;
  const next = worstCase(call, likelyInput(call) + growth);
  const following = (output: number) => {
    const amount = atCap(next, output);
    amount[RETRIES] = 0;
    return amount;
  };
  // A reply as long as any before it still leaves enough for the answer to be sent.
  const least = leastOutput(ledger, call);
  const after = following(Math.max(history.meanOutput || least, least + history.longestOutput - long));
  if (asksTwice) after[USD] += usualCall;
  const kept = excess(after, excess(worst.base, likelyBase(call)));
  const last = fit(budget, worst, { kept, settled: true }).tokens < enough;
  // The answer after optional work is another conversation's, so any of the run's replies may be like it.
  const longest = budget.place.optional ? Math.ceil(ledger.history.longestOutput * LONGER) : 0;
  return { worst, enough, answer: following(Math.max(long, longest)), kept, last };
}

function answerTokens({ ledger, accounts }: StepBudget, call: ModelCall, { perToken }: WorstCase): number {
  let guess = call.reasons ? ANSWER_TOKENS.reasoning : ANSWER_TOKENS.plain;
  for (const { limit, limited, isRound, isDrawn } of accounts) {
    if (isRound || isDrawn) continue;
    for (const each of limited) {
      if (perToken[each] > 0)
        guess = Math.min(guess, Math.floor((limit[each] * MOST_FOR_A_GUESS) / perToken[each]));
    }
  }
  const seen = Math.ceil(historyOf(ledger, call).longestOutput * LONGER);
  return Math.min(fullOutput(call), Math.max(guess, seen, leastOutput(ledger, call)));
}

/** What the call's input will probably count against ceilings. Its extra work stays at its worst. */
function likelyBase(call: ModelCall): Readonly<Amount> {
  const input = likelyInput(call);
  const cached = Math.min(call.cachedTokens, input);
  const [all, fresh] = [worstCase(call, input).base, worstCase(call, input - cached).base];
  const likely = [...all] as Amount;
  if (call.price && !call.extra)
    likely[USD] = Math.ceil(likelyCost(call, 0) * call.price.margin) + fees(call);
  for (const each of UNCACHED) likely[each] = fresh[each];
  return likely;
}

/** What the call will probably count against a USD ceiling, with a reply of its conversation's mean length. */
export const usualCost = (call: ModelCall, history = call.history): number =>
  call.price ? Math.ceil(likelyCost(call, history?.meanOutput ?? 0) * call.price.margin) : 0;

const fees = (call: ModelCall): number => call.price?.worstRates(0, call.exposure).fixed ?? 0;
