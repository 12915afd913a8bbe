import { type Ledger, VERIFICATION } from "./ledger.ts";
import { type Action, quoteActions } from "./quote.ts";

export interface Candidate {
  actions: readonly Action[];
  /** In any unit, the same for all candidates. */
  gain: number;
}

/**
 * The affordable candidate with the most gain per cost. While the run is unverified and a candidate
 * would verify it, no other is taken unless that one still fits afterwards.
 */
export function chooseAction<T extends Candidate>(
  ledger: Ledger,
  candidates: readonly T[],
  now: number,
): T | undefined {
  const verifies = ({ actions }: Candidate) => actions.some((action) => action.kind === VERIFICATION);
  const affordable = candidates
    .map((candidate) => ({ candidate, ...quoteActions(ledger, candidate.actions, now) }))
    .filter(({ refusedBy }) => refusedBy === undefined)
    // A free action counts as the smallest sum, so that free ones rank by gain.
    .map((each) => ({ ...each, value: each.candidate.gain / Math.max(each.cost, 1) }))
    .sort((a, b) => b.value - a.value || (a.ms ?? 0) - (b.ms ?? 0));
  const check = ledger.outcome.verified
    ? undefined
    : affordable.find(({ candidate }) => verifies(candidate))?.candidate;
  const leavesRoom = ({ actions }: Candidate) =>
    !check || quoteActions(ledger, [...actions, ...check.actions], now).refusedBy === undefined;
  return affordable.find(
    ({ candidate }) => candidate === check || (candidate.gain > 0 && leavesRoom(candidate)),
  )?.candidate;
}
