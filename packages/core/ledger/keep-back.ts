import type { Account } from "./account.ts";
import { type Amount, type Dimension, RETRIES, TOOL_CALLS, USD } from "./amount.ts";
import type { Standing } from "./fit.ts";
import type { Ledger } from "./ledger.ts";
import { atCap, fullOutput, leastOutput, type ModelCall, type WorstCase, worstCase } from "./model-call.ts";
import type { Pace } from "./pace.ts";

/** The shortest answer worth keeping room for, until the run has shown longer ones. */
const ANSWER_TOKENS = { plain: 512, reasoning: 2048 };

/** A rejected attempt frees its hold, so a large context does not get to keep back a second full call. */
const MOST_FOR_A_RETRY = 0.1;

/** What child runs, and parallel branches, leave at least for the step that joins their results. */
export const LEFT_BY_CHILDREN = 0.05;
const LEFT_BY_BRANCHES = 0.15;

/** Under a small ceiling a guess at the answer's length is held to this share of it, or no loop could start. */
const MOST_FOR_A_GUESS = 0.05;

export const paceOf = (ledger: Ledger, call: ModelCall): Pace => call.pace ?? ledger.pace;

/** An output cap that is unlikely to cut this conversation's replies. */
export function answerTokens(
  { ledger, accounts }: Standing,
  call: ModelCall,
  { perToken }: WorstCase,
): number {
  let guess = call.reasons ? ANSWER_TOKENS.reasoning : ANSWER_TOKENS.plain;
  for (const { limit, limited, isRound, isDrawn } of accounts) {
    if (isRound || isDrawn) continue;
    for (const each of limited) {
      if (perToken[each] > 0)
        guess = Math.min(guess, Math.floor((limit[each] * MOST_FOR_A_GUESS) / perToken[each]));
    }
  }
  const seen = Math.ceil(paceOf(ledger, call).longestOutput * 1.5);
  return Math.min(fullOutput(call), Math.max(guess, seen, leastOutput(ledger, call)));
}

/** Room for one retry and a final answer of `output` tokens, on the context as it will be after this call. */
export function roomToKeep(ledger: Ledger, call: ModelCall, output: number): Amount {
  const growth = Math.ceil(paceOf(ledger, call).growth * 1.5) || output;
  const kept = atCap(worstCase(call, call.inputTokens + growth), output);
  for (const each of ledger.open.limited) {
    kept[each] += Math.min(kept[each], Math.floor(ledger.open.limit[each] * MOST_FOR_A_RETRY));
  }
  kept[RETRIES] = 0;
  return kept;
}

/** The part of an account that a step cannot use at all: others' awards, and room for a supervisor or a join. */
export function keptForOthers(standing: Standing, account: Account, dimension: Dimension): number {
  let kept = keptForJoin(standing, account, dimension);
  if (!account.awards || dimension !== USD) return kept;
  for (const award of account.awards)
    if (!standing.accounts.includes(award)) kept += Math.max(0, award.room(USD));
  return kept;
}

function keptForJoin({ ledger, place }: Standing, account: Account, dimension: Dimension): number {
  if ((!ledger.parent && !place.branch) || dimension >= TOOL_CALLS) return 0;
  const owner = ledger.ownerOf(account);
  if (!owner?.policy.keepBack || (owner === ledger && !place.branch)) return 0;
  // Verification needs no answer after it, so the reserved tail stays whole.
  if (account !== owner.open) return 0;
  const share = place.branch ? LEFT_BY_BRANCHES : LEFT_BY_CHILDREN;
  return Math.max(owner.kept?.[dimension] ?? 0, Math.floor(account.limit[dimension] * share));
}
