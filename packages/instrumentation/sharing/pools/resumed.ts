import { CEILING_NAMES, DIMENSIONS, limitOf } from "../../../core/index.ts";
import type { RunInit } from "../../run/run.ts";
import type { DrawnAccount } from "./drawn-account.ts";
import type { PoolAccounts } from "./pool-accounts.ts";

/** How long the pool remembers a run's id after its last step. */
const KEEP_MS = 7 * 24 * 3_600_000;

/** The ceilings that all runs of one class with one `id` share. */
export function resumedAccounts(
  accounts: PoolAccounts,
  { policy, classPolicy, labels, key }: RunInit,
): DrawnAccount[] {
  const limit = limitOf(classPolicy.ceilings);
  return DIMENSIONS.filter((each) => limit[each] !== Infinity).map((dimension) => {
    const name = CEILING_NAMES[dimension];
    const counter = `run:${name}:${labels.taskClass} ${key}`;
    return accounts.shared(counter, limit[dimension], policy.pool.whenDown === "allow", () => ({
      keepMs: KEEP_MS,
      role: "pool",
      dimension,
      name,
      title: () => `the ${name} ceiling that runs with this id share`,
    }));
  });
}
