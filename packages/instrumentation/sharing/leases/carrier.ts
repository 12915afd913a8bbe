import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { propagation } from "@opentelemetry/api";
import { leaseIn, toNanos } from "../../../core/index.ts";
import type { Run } from "../../run/run.ts";
import type { Leases } from "./leases.ts";
import type { ReceivedLease } from "./received-lease.ts";

/**
 * A lease as plain data, to put in a queue's message. It can be taken up once.
 *
 * @example
 * const { receipt } = await withRun({ lease: message.carrier }, () => work(message.job));
 */
export interface Carrier {
  /** The value of a W3C `baggage` header that holds the lease. */
  baggage: string;
}

/**
 * The options of `run.lease`.
 *
 * @example
 * const lease = await run.lease({ usd: 0.25, to: "summariser" });
 */
export interface LeaseOptions {
  /** The dollars to set aside, as far as the run has them. By default a share of what is left: half, for one alone. */
  usd?: number | undefined;
  /** Names the worker on the trajectory and the span. */
  to?: string | undefined;
}

/**
 * Part of a run's budget, on its way to a worker in another process.
 *
 * @example
 * const lease = await run.lease();
 * spawnSync("node", ["--import", "runledger/register", "worker.js"], { env: { ...process.env, ...lease.env } });
 * lease.settle();
 */
export interface Lease {
  /** For the worker's `withRun({ lease })`. */
  readonly carrier: Carrier;
  /** Variables for a child process that loads Runledger. The whole of that process is then the worker. */
  readonly env: Record<string, string>;
  /**
   * Takes back what the worker has not spent. Pass its `result.receipt`, or for a child process call it with
   * nothing once that has exited. A lease that has no receipt when its run ends counts as spent.
   *
   * @example
   * lease.settle(reply.receipt);
   */
  settle(receipt?: string): void;
}

export async function leaseFrom(
  leases: Leases,
  run: Run,
  { usd, to = "worker" }: LeaseOptions,
): Promise<Lease> {
  if (usd !== undefined && !(Number.isFinite(usd) && usd >= 0)) {
    throw new RangeError(
      `A lease's usd must be a number, 0 or more, not ${typeof usd === "string" ? `"${usd}"` : usd}.`,
    );
  }
  const context = run.services.telemetry.activeContext();
  const granted = await leases.grant(run, { to, context, usd: usd === undefined ? undefined : toNanos(usd) });
  const entries = propagation.getBaggage(context)?.getAllEntries() ?? [];
  const theirs = entries.map(
    ([key, { value, metadata }]) =>
      `${encodeURIComponent(key)}=${encodeURIComponent(value)}${metadata ? `;${metadata}` : ""}`,
  );
  let folder: string | undefined;
  const settle = (receipt?: string) => {
    if (folder) {
      receipt ??= readFileSync(join(folder, "receipt"), "utf8");
      rmSync(folder, { recursive: true, force: true });
      folder = undefined;
    }
    granted.settle(receipt);
  };
  const withdraw = run.beforeEnd(settle);
  return {
    carrier: { baggage: granted.baggage(theirs.join(",")) },
    get env() {
      // A lease that is settled already gets no folder, since nothing would remove it.
      if (!granted.isOpen) return { RUNLEDGER_LEASE: "settled" } as Record<string, string>;
      if (!folder) {
        folder = mkdtempSync(join(tmpdir(), "runledger-"));
        writeFileSync(join(folder, "receipt"), "");
      }
      return { RUNLEDGER_LEASE: granted.text, RUNLEDGER_RECEIPT: join(folder, "receipt") };
    },
    settle(receipt) {
      withdraw();
      settle(receipt);
    },
  };
}

/** A carrier with no lease in it allows nothing, as a malformed one does. */
export const leaseInCarrier = (leases: Leases, carrier: Carrier): ReceivedLease =>
  leases.receive(leaseIn(typeof carrier?.baggage === "string" ? carrier.baggage : undefined) ?? "");

/** Makes the whole process one worker, if it was started with a lease. */
export function takeUpProcessLease(leases: Leases): void {
  const { runtime } = leases;
  const { RUNLEDGER_LEASE: text, RUNLEDGER_RECEIPT: file } = runtime.env;
  if (text === undefined) return;
  // A child or a thread that inherits the environment must not spend the same lease again.
  runtime.env.RUNLEDGER_LEASE = "taken";
  delete runtime.env.RUNLEDGER_RECEIPT;
  const lease = leases.receive(text);
  const run = runtime.openRun({ boundary: "lease", remoteParent: lease });
  runtime.processRun = run;
  run.onEnd(() => {
    const receipt = lease.settle(run);
    if (file && receipt) runtime.warnings.guarded("writing a receipt", () => writeFileSync(file, receipt));
  });
}
