/** Claude's least thinking budget. */
export const LEAST_THINKING_BUDGET = 1024;

/** A cap leaves at least this much beside a thinking budget, for a short answer. */
const ANSWER_TOKENS = 512;

export const LEAST_THINKING_CAP = LEAST_THINKING_BUDGET + ANSWER_TOKENS;

/** The least cap under which a budget stays as it is: one with room for an answer, or the caller's own. */
export const capKeeping = (budget: number, writtenCap = Infinity): number =>
  Math.max(budget + 1, Math.min(writtenCap, budget + ANSWER_TOKENS));
