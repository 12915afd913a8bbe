import { GENERATION } from "../../../core/index.ts";
import type { Pool } from "../../../pool/index.ts";
import type { Run } from "../../run/run.ts";
import type { Pools } from "../pools/pools.ts";

// A supervisor charges a lease to its own limits, so a worker under the same ones must not charge them again.
// The supervisor notes this in the pool, not in the lease. A worker that finds the note is then sure to use the same
// pool, and no caller can forge it.

const keyOf = (leaseId: string) => `lease:${leaseId}`;

/** Tells the pool which counters a lease is charged to, here or further up. Never rejects. */
export async function noteChargedLimits(
  pools: Pools,
  run: Run,
  lease: { id: string; expiresAt: number },
): Promise<void> {
  if (!run.policy.usesPool) return;
  const accounts = pools.of(run.policy);
  const { remoteParent } = run.root;
  const limits = run.ledger.accountsFor({ kind: GENERATION }).filter(({ role }) => role === "limit");
  const keys = [
    ...limits.flatMap((account) => accounts.keyOf(account) ?? []),
    ...((remoteParent && pools.limits.chargedAbove.get(remoteParent)) ?? []),
  ];
  if (keys.length === 0) return;
  const fields = Object.fromEntries(keys.map((key) => [key, "1"]));
  const keepMs = lease.expiresAt - Date.now();
  await accounts.pool.send({ type: "write", key: keyOf(lease.id), keepMs, fields }).catch(() => {});
}

/** The keys of those counters. Only the first worker to ask learns them, as only one receipt is booked. */
export const takeChargedLimits = async (pool: Pool, leaseId: string): Promise<string[]> =>
  Object.keys(await pool.send({ type: "read", key: keyOf(leaseId), remove: true }));
