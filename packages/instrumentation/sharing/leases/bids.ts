import {
  Account,
  ATTR,
  allocate,
  EVENT_PREFIX,
  GENERATION,
  lendable,
  limitOn,
  type Moment,
  NOTHING,
  toNanos,
  toUsd,
  USD,
  waitToLend,
} from "../../../core/index.ts";
import { admit } from "../../run/admission.ts";
import { nextTurn } from "../../run/clock.ts";
import type { Run } from "../../run/run.ts";

/**
 * A worker's request for a part of its supervisor's budget. Bids that are made together are decided together: each
 * gets a little, and the rest goes by gain per dollar.
 *
 * @example
 * await withRun({ bid: { usd: 0.5, gain: 0.9 } }, () => research(topic));
 */
export interface Bid {
  /** The dollars that it asks for. It may be awarded less, or nothing. */
  usd: number;
  /** What the work is expected to be worth, in any unit that the supervisor's workers share. */
  gain: number;
}

interface PlacedBid {
  worker: Run;
  award: Account;
  amount: number;
  gain: number;
}

/** A run's part in bidding, as a worker or as a supervisor. */
class Bidding {
  /** A worker's award. */
  award: Account | undefined;
  /** The bids made to a supervisor in this turn of the event loop, which are decided together. */
  round: { bids: PlacedBid[]; awards: Promise<number[]> } | undefined;
}

/** A worker's ceiling on money, which starts at nothing and grows with each award. */
export const newAward = ({ ledger }: Run): Account =>
  new Account({ role: "award", name: "award", limit: limitOn(USD, 0), enforced: ledger.enforced });

/** Keeps the award from other steps until the worker ends, when what is left of it returns. */
export function bindAward(worker: Run, supervisor: Run, award: Account): void {
  const { open } = supervisor.ledger;
  open.awards ??= new Set();
  open.awards.add(award);
  worker.feature(Bidding).award = award;
  worker.onEnd(() => open.awards?.delete(award));
}

export function checkBid(bid: Bid): void {
  if (Number.isFinite(bid?.usd) && bid.usd > 0 && Number.isFinite(bid.gain) && bid.gain >= 0) return;
  throw new RangeError(
    `A bid needs usd above 0 and a gain of 0 or more, as in { usd: 0.2, gain: 1 }, not ${JSON.stringify(bid)}.`,
  );
}

/** Gives the dollars awarded, which are added to the worker's ceiling. */
export async function placeBid(worker: Run, bid: Bid): Promise<number> {
  checkBid(bid);
  const { parent: supervisor } = worker;
  const { award } = worker.feature(Bidding);
  if (!supervisor || !award)
    throw new TypeError("Only a worker that was started with withRun({ bid }) can bid again.");
  const bidding = supervisor.feature(Bidding);
  bidding.round ??= { bids: [], awards: nextTurn().then(() => decide(supervisor)) };
  const { round } = bidding;
  const index = round.bids.push({ worker, award, amount: toNanos(bid.usd), gain: bid.gain }) - 1;
  return toUsd((await round.awards)[index] ?? 0);
}

async function decide(supervisor: Run): Promise<number[]> {
  const bidding = supervisor.feature(Bidding);
  const bids = bidding.round?.bids ?? [];
  bidding.round = undefined;
  const { ledger } = supervisor;
  const place = { kind: GENERATION };
  const accounts = ledger.accountsFor(place).filter((account) => !account.isDrawn);
  const standing = { ledger, place, accounts };
  const wanted = bids.reduce((sum, { amount }) => sum + amount, 0);
  let granted: number[] = [];
  const ask = ({ mayWait }: Moment) => {
    const waiting = mayWait && waitToLend(standing, wanted);
    if (waiting) return waiting;
    granted = allocate(ledger.ended ? 0 : lendable(standing)[USD], bids);
    for (const [index, bid] of bids.entries()) give(bid, granted[index] ?? 0);
    return { type: "admit" as const };
  };
  await admit({ run: supervisor, kind: place.kind, demand: () => ({ need: NOTHING, want: NOTHING }), ask });
  return granted;
}

function give({ worker, award, amount, gain }: PlacedBid, given: number): void {
  award.limit[USD] += given;
  const attributes = { [ATTR.bidUsd]: toUsd(amount), [ATTR.bidGain]: gain, [ATTR.awardUsd]: toUsd(given) };
  worker.span.span.addEvent(EVENT_PREFIX + (given > 0 ? "award" : "bid_refused"), attributes, worker.now());
}
