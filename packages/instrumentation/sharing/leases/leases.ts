import type { Context } from "@opentelemetry/api";
import { type Lease, readLease, readReceipt } from "../../../core/index.ts";
import type { Run } from "../../run/run.ts";
import type { Runtime } from "../../run/runtime.ts";
import { scopeOf } from "../../run/scope.ts";
import type { Pools } from "../pools/pools.ts";
import type { GrantedLease } from "./granted-lease.ts";
import { type LeaseRequest, lend } from "./lend.ts";
import { ReceivedLease } from "./received-lease.ts";
import type { TopUpClient } from "./top-up-client.ts";

/** Past this many unexpired leases, the oldest are forgotten and could be taken up again. */
const MAX_SEEN = 200_000;

/** The leases that this process has granted to workers, and those that it has received from supervisors. */
export class Leases {
  readonly runtime: Runtime;
  readonly #pools: Pools;
  readonly #granted = new Map<string, GrantedLease>();
  readonly #topUpClients = new Map<string, TopUpClient>();
  /** The expiry of each lease that this process has taken up. */
  readonly #seen = new Map<string, number>();

  constructor(runtime: Runtime, pools: Pools) {
    this.runtime = runtime;
    this.#pools = pools;
  }

  async grant(run: Run, request: LeaseRequest): Promise<GrantedLease> {
    const lease = await lend(this.#pools, run, request);
    if (lease.isOpen) this.#granted.set(lease.id, lease);
    void lease.settled.then(() => this.#granted.delete(lease.id));
    return lease;
  }

  /** The runs that have leases out. */
  lenders(): Set<Run> {
    return new Set([...this.#granted.values()].map(({ run }) => run));
  }

  /** Settles the lease that a receipt names, if it is one of this process's and still open. */
  settleByReceipt(text: string): void {
    this.#granted.get(readReceipt(text)?.id ?? "")?.settle(text);
  }

  /** A lease that is malformed, expired or repeated allows nothing. */
  receive(text: string): ReceivedLease {
    const lease = readLease(text);
    const received = new ReceivedLease(this.runtime, this.#pools, lease, this.#take(lease));
    if (lease && received.topUpClient) {
      this.#topUpClients.set(lease.id, received.topUpClient);
      received.topUpClient.onGone = () => this.#topUpClients.delete(lease.id);
    }
    return received;
  }

  /** The worker's end for the line of a lease that this process is working on. */
  topUpClientOf(leaseId: string): TopUpClient | undefined {
    return this.#topUpClients.get(leaseId);
  }

  /** Whether the policy's `propagateTo` lists a host: by name or as `*.domain`, with or without its port. */
  propagatesTo(hostname: string, port: string): boolean {
    const host = hostname.toLowerCase();
    return this.runtime.policy.propagateTo.some((entry) => {
      const name = entry.endsWith(`:${port}`) ? entry.slice(0, -port.length - 1) : entry;
      return name.startsWith("*.") ? host.endsWith(name.slice(1)) : name === host;
    });
  }

  /** The run that should lend to a request for this URL, if one should. */
  lenderFor(url: URL, context: Context): Run | undefined {
    const port = url.port || (url.protocol === "https:" ? "443" : "80");
    return this.propagatesTo(url.hostname, port) ? this.runtime.runOf(scopeOf(context)) : undefined;
  }

  /** Why a lease must not be spent, if it must not. Otherwise it is now taken. */
  #take(lease: Lease | undefined): string | undefined {
    const seen = this.#seen;
    const time = Date.now();
    if (!lease) return "its lease is malformed, or was inherited from a process that took it up";
    if (lease.expiresAt < time) return "its lease has expired, or this machine's clock is wrong";
    if (seen.has(lease.id)) return "its lease has been delivered before";
    seen.set(lease.id, lease.expiresAt);
    for (const [id, expiresAt] of seen) {
      if (expiresAt >= time && seen.size <= MAX_SEEN) break;
      seen.delete(id);
    }
    return undefined;
  }
}
