import type { Context } from "@opentelemetry/api";
import {
  type Account,
  type Amount,
  amountOf,
  GENERATION,
  Hold,
  lendable,
  type Moment,
  type Nanos,
  NOTHING,
  toNanos,
  USD,
  waitToLend,
} from "../../../core/index.ts";
import { admit } from "../../run/admission.ts";
import { ExtraFunding } from "../../run/funding.ts";
import type { Run } from "../../run/run.ts";
import { placeOf, scopeOf } from "../../run/scope.ts";
import type { Pools } from "../pools/pools.ts";
import { Bursts } from "./burst.ts";
import { noteChargedLimits } from "./charged-limits.ts";
import { GrantedLease } from "./granted-lease.ts";
import type { Line } from "./line.ts";
import { Pot } from "./pot.ts";
import { leaseOf } from "./received-lease.ts";
import { TopUpServer } from "./top-up-server.ts";

export interface LeaseRequest {
  /** The host, tool or queue that the lease goes to. */
  to: string;
  context: Context;
  /** A fixed amount, if the run has it. */
  usd?: Nanos | undefined;
  /** Opens a line to the worker, where there is a way to. */
  dial?: ((lease: GrantedLease) => Promise<Line | undefined>) | undefined;
}

/** The most that a run with no USD ceiling of its own lends from a limit, since a lost lease counts as spent. */
const WITHOUT_CEILING = toNanos(20);

/**
 * Grants a lease. Leases that start together share evenly what the run can lend. One alone gets half, since more may
 * follow and not every lease can be topped up. A child run with a tighter ceiling or an award of its own lends all of
 * that. With Redis the money goes into one pot instead, which all the workers draw on.
 */
export async function lend(
  pools: Pools,
  run: Run,
  { to, context, usd, dial }: LeaseRequest,
): Promise<GrantedLease> {
  const scope = scopeOf(context);
  const { ledger, root } = run;
  const place = placeOf(scope, scope.kind ?? GENERATION);
  const { kind } = place;
  // What is drawn from a supervisor's pot is drawn by the worker that spends it.
  const accountsNow = () => ledger.accountsFor(place).filter((account) => account !== leaseOf(run)?.drawn);
  const usesPot = usd === undefined && !leaseOf(run)?.drawn && run.policy.pool.url !== undefined;
  const openPot = () =>
    [...root.feature(ExtraFunding).sources].find(
      (pot): pot is Pot => pot instanceof Pot && pot.run === run && pot.kind === kind && pot.isOpen,
    );
  const canLend = (accounts: readonly Account[]) =>
    ledger.ended ? (NOTHING as Amount) : lendable({ ledger, place, accounts });

  const burst = await root.feature(Bursts).join();
  /** Its share of what these accounts can lend. Tokens, tool calls and retries are divided as dollars are. */
  const shareOf = (accounts: readonly Account[]): Amount => {
    const all = canLend(accounts);
    const own = canLend(accounts.filter((account) => account === ledger.account || account.role === "award"));
    const above = run.parent && canLend(run.parent.ledger.accountsFor(place));
    const share = amountOf((each) => {
      const allotted = above !== undefined && own[each] < above[each];
      const among = allotted ? 1 : burst.size === 1 ? 2 : burst.left;
      return Math[each === USD ? "floor" : "ceil"](all[each] / among);
    });
    if (usd !== undefined) share[USD] = Math.min(usd, all[USD]);
    return share;
  };

  /** What the lease takes of these accounts: its share, or all for a pot that the outermost run opens. */
  const takenOf = (accounts: readonly Account[]): Amount => {
    const share = shareOf(accounts);
    if (usesPot && !run.parent) share[USD] = canLend(accounts)[USD];
    if (openPot()) share[USD] = 0;
    return share;
  };

  /** Its share where some accounts draw on a pool. Worked out before admission, when they show only what is drawn. */
  let planned: Amount | undefined;
  const demand = () => {
    const accounts = accountsNow();
    const here = accounts.filter((account) => !account.isDrawn);
    if (here.length === accounts.length) return { need: NOTHING, want: NOTHING };
    planned = shareOf(accounts);
    const need = bounded(takenOf(accounts));
    if (takenOf(here)[USD] === Infinity) need[USD] = Math.min(need[USD], usd ?? WITHOUT_CEILING);
    return { need, want: need };
  };

  let pot: Pot | undefined;
  const ask = ({ mayWait }: Moment) => {
    const accounts = accountsNow();
    const waiting = mayWait && waitToLend({ ledger, place, accounts }, usd ?? Infinity);
    if (waiting) return waiting;
    const limit = planned ? least(planned, canLend(accounts)) : shareOf(accounts);
    burst.left--;
    if (usesPot && limit[USD] !== Infinity && !ledger.ended) {
      const amount = (run.parent ? limit : canLend(accounts))[USD];
      pot = openPot() ?? new Pot(run, kind, pools.of(run.policy).pool, accounts, amount);
      limit[USD] = Infinity;
    }
    return new GrantedLease({
      run,
      to,
      kind,
      context,
      limit,
      hold: new Hold(accounts, bounded(limit), false),
      pot,
      reachable: dial !== undefined,
    });
  };
  const lease = (await admit<GrantedLease>({ run, kind, demand, ask })) as GrantedLease;
  await Promise.all([pot?.opened, noteChargedLimits(pools, run, lease)]);
  if (dial && lease.hasLine)
    void pools.ticker.outsideRuns(() => root.feature(TopUpServer).serve(lease, () => dial(lease)));
  return lease;
}

const least = (one: Amount, other: Amount): Amount => amountOf((each) => Math.min(one[each], other[each]));

/** Nothing is held where there is no limit. */
const bounded = (limit: Amount): Amount => amountOf((each) => (limit[each] === Infinity ? 0 : limit[each]));
