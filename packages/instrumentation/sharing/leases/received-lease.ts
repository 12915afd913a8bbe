import { type Context, TraceFlags, trace } from "@opentelemetry/api";
import {
  type Account,
  amountOf,
  ceilingsOf,
  definePolicy,
  type Lease,
  Ledger,
  NOTHING,
  RECEIPT_COUNTS,
  type Receipt,
  refusal,
  USD,
  writeReceipt,
} from "../../../core/index.ts";
import { Pending } from "../../run/funding.ts";
import type { RemoteParent } from "../../run/identity.ts";
import type { Run } from "../../run/run.ts";
import type { Runtime } from "../../run/runtime.ts";
import type { DrawnAccount } from "../pools/drawn-account.ts";
import type { Pools } from "../pools/pools.ts";
import { takeChargedLimits } from "./charged-limits.ts";
import { potNamed } from "./pot.ts";
import { TopUpClient } from "./top-up-client.ts";

/** A lease at its worker. It stands where the parent's ledger would, so the lower ceiling holds. */
export class ReceivedLease implements RemoteParent {
  readonly lease: Lease | undefined;
  readonly ledger: Ledger;
  /** Set when the lease's money is drawn from Redis. */
  readonly drawn: DrawnAccount | undefined;
  /** Set when its supervisor can top it up. */
  readonly topUpClient: TopUpClient | undefined;
  readonly #runtime: Runtime;
  readonly #taken: boolean;
  #receipt: string | undefined;

  /** @param unusable If the lease must not be spent, the reason. */
  constructor(runtime: Runtime, pools: Pools, lease: Lease | undefined, unusable: string | undefined) {
    const { policy } = runtime;
    let flaw = unusable;
    this.#runtime = runtime;
    this.lease = lease;
    this.#taken = flaw === undefined;
    const accounts: Account[] = [];
    if (lease?.pool && !flaw) {
      if (policy.pool.url) {
        const pot = {
          role: "pool",
          dimension: USD,
          name: "usd",
          title: () => "its supervisor's pool",
        } as const;
        // `pool.whenDown: allow` does not apply to a pot, so an outage never passes a supervisor's budget.
        this.drawn = pools.of(policy).open({ ...potNamed(lease.pool), ...pot });
        accounts.push(this.drawn);
      } else flaw = "its lease draws on Redis, and this worker has no RUNLEDGER_REDIS_URL or pool.url";
    }
    if (lease && !flaw && policy.usesPool && policy.limits.length > 0) {
      const charged = takeChargedLimits(pools.of(policy).pool, lease.id);
      accounts.push(new Pending(charged.then((keys) => pools.limits.chargedAbove.set(this, keys))));
    }
    const ceilings = ceilingsOf(lease?.limit ?? NOTHING, lease?.ms ?? Infinity);
    this.ledger = new Ledger({
      // A lease sets ceilings and nothing else: the worker picks its own policy.
      policy: { ...definePolicy({}).forClass("lease", { keepBack: false }), ceilings },
      now: runtime.clock.now(),
      pools: () => accounts,
    });
    if (lease?.line && !flaw) {
      this.topUpClient = new TopUpClient(this.ledger, runtime.clock);
      accounts.push(this.topUpClient);
    }
    if (flaw) this.ledger.outcome.end(refusal("ends", "lease", flaw), runtime.clock.now());
  }

  /** The context for the worker's span: the given one if it is in the supervisor's trace already. */
  within(context: Context): Context {
    const { lease } = this;
    if (!lease || trace.getSpanContext(context)?.traceId === lease.traceId) return context;
    const traceFlags = lease.sampled ? TraceFlags.SAMPLED : TraceFlags.NONE;
    return trace.setSpanContext(context, {
      traceId: lease.traceId,
      spanId: lease.id,
      traceFlags,
      isRemote: true,
    });
  }

  /**
   * Gives the lease back: later steps are refused, and what steps still under way hold counts as spent. A lease that
   * was not taken up gets no receipt, since whoever did take it may be spending it.
   */
  settle(run: Run | undefined): string | undefined {
    const { lease, drawn, ledger } = this;
    if (!lease || !this.#taken || this.#receipt) return this.#receipt;
    const { account } = ledger;
    const exhausted =
      run !== undefined && (run.exceeded !== undefined || run.ledger.outcome.has("child_exhausted"));
    ledger.outcome.end(refusal("ends", "lease", "its lease has been given back"), this.#runtime.clock.now());
    void drawn?.close();
    const usedOf = (from: typeof account) =>
      amountOf((each) => from.spent[each] + from.inFlight[each] + from.lent[each] - from.unconfirmed[each]);
    const spent = usedOf(account);
    // Money lost by this worker's own workers shows in the pool, where the supervisor finds it.
    if (drawn) spent[USD] = usedOf(drawn)[USD];
    const held = account.inFlight[USD] + account.lent[USD] - account.unconfirmed[USD];
    this.#receipt = writeReceipt({
      id: lease.id,
      spent,
      unconfirmed: account.unconfirmed,
      estimated: Math.min(spent[USD], (run?.trajectory.totals.estimatedCost ?? 0) + held),
      drawn: drawn?.limit[USD] ?? 0,
      exhausted,
      ...Object.fromEntries(RECEIPT_COUNTS.map((name) => [name, run?.trajectory.totals[name] ?? 0])),
    } as Receipt);
    return this.#receipt;
  }
}

/** The lease that a run's process works on, if it has one. */
export const leaseOf = ({ root }: Run): ReceivedLease | undefined =>
  root.remoteParent instanceof ReceivedLease ? root.remoteParent : undefined;
