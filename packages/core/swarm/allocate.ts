import type { Nanos } from "../money.ts";

export interface Bid {
  amount: Nanos;
  /** In any unit, the same for all bids. */
  gain: number;
}

/** This much of what is available is split evenly before gain counts, so that no worker starves. */
const FLOOR = 0.25;

/** Awards `available` to the bids, in their order: a floor each, then the rest by gain per cost. */
export function allocate(available: Nanos, bids: readonly Bid[]): Nanos[] {
  let left = Math.max(0, available);
  const floor = Math.floor((left * FLOOR) / bids.length);
  const shares = bids.map(({ amount, gain }) => ({
    amount,
    value: gain / amount || 0,
    award: Math.min(amount, floor),
  }));
  for (const { award } of shares) left -= award;

  const values = [...new Set(shares.map((share) => share.value))].sort((a, b) => b - a);
  for (const value of values) {
    // Equal bids share what is left in proportion, whatever order they came in.
    const equals = shares.filter((share) => share.value === value);
    const wanted = equals.reduce((sum, { amount, award }) => sum + amount - award, 0);
    const part = Math.min(1, left / wanted) || 0;
    for (const share of equals) {
      const more = Math.min(left, Math.floor((share.amount - share.award) * part));
      share.award += more;
      left -= more;
    }
  }
  return shares.map((share) => share.award);
}
