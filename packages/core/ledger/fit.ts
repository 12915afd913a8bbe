import type { Account } from "./account.ts";
import { type Amount, type Dimension, NOTHING, TOKENS, type WorstCase } from "./amount.ts";
import { keptForOthers } from "./kept-for-others.ts";
import type { StepBudget } from "./ledger.ts";

export interface View {
  /** As if the model calls in flight had settled at nothing. */
  settled?: boolean | undefined;
  /** Room to leave unused. */
  kept?: Readonly<Amount> | undefined;
  /** How many steps share what is left. */
  among?: number | undefined;
}

export interface Fit {
  /** The most output tokens that fit; negative when the step does not fit with none. */
  tokens: number;
  /** Where it is tightest. Undefined when nothing limits it. */
  account: Account | undefined;
  dimension: Dimension;
}

/** The admission rule: spent + held + this step's worst case is within every ceiling. */
export function fit(budget: StepBudget, { base, perToken }: WorstCase, view: View): Fit {
  const { settled = false, kept = NOTHING, among = 1 } = view;
  const tightest: Fit = { tokens: Infinity, account: undefined, dimension: 0 };
  for (const account of budget.accounts) {
    // A round keeps nothing back from its first call.
    const keeps = account.isRound && account.spent[TOKENS] === 0 ? NOTHING : kept;
    for (const dimension of account.limited) {
      const needed = base[dimension];
      const each = perToken[dimension];
      if (needed === 0 && each === 0) continue;
      const room = settled ? account.roomOnceSettled(dimension) : account.room(dimension);
      const usable = room - keeps[dimension] - keptForOthers(budget, account, dimension);
      const spare = Math.floor(usable / among) - needed;
      let tokens = spare < 0 ? -1 : each === 0 ? Infinity : Math.floor(spare / each);
      // A rate is not always whole, and the product may round up past what the quotient promised.
      if (Math.ceil(tokens * each) > spare && tokens > 0) tokens--;
      if (tokens >= tightest.tokens) continue;
      tightest.tokens = tokens;
      tightest.account = account;
      tightest.dimension = dimension;
    }
  }
  return tightest;
}

/** The account with the earliest deadline, if any has one. */
export function earliestDeadline(accounts: readonly Account[]): Account | undefined {
  let earliest: Account | undefined;
  for (const account of accounts) if (account.deadline < (earliest?.deadline ?? Infinity)) earliest = account;
  return earliest;
}
