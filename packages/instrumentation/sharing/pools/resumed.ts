import { CEILING_NAMES, DIMENSIONS, type Dimension, limitOf, type Nanos, USD } from "../../../core/index.ts";
import type { Run, RunInit } from "../../run/run.ts";
import type { DrawnAccount } from "./drawn-account.ts";
import type { PoolAccounts } from "./pool-accounts.ts";

/** How long the pool remembers a run's id after its last step. */
const KEEP_MS = 7 * 24 * 3_600_000;

type Resumed = Pick<RunInit, "policy" | "classPolicy" | "labels" | "budgetId">;

const keyOf = ({ labels, budgetId }: Pick<Resumed, "labels" | "budgetId">, dimension: Dimension) =>
  `run:${CEILING_NAMES[dimension]}:${labels.taskClass} ${budgetId}`;

/** The ceilings that all runs of one class with one `id` share. */
export function resumedAccounts(accounts: PoolAccounts, run: Resumed): DrawnAccount[] {
  const limit = limitOf(run.classPolicy.ceilings);
  return DIMENSIONS.filter((each) => run.budgetId !== undefined && limit[each] !== Infinity).map(
    (dimension) => {
      const name = CEILING_NAMES[dimension];
      return accounts.shared(
        keyOf(run, dimension),
        limit[dimension],
        run.policy.pool.whenDown === "allow",
        () => ({
          keepMs: KEEP_MS,
          role: "pool",
          dimension,
          name,
          title: () => `the ${name} ceiling that runs with this id share`,
        }),
      );
    },
  );
}

/** The one of those that counts money, if there is one. */
export const resumedMoney = (
  accounts: PoolAccounts,
  { policy, ledger, labels, budgetId }: Run,
): DrawnAccount[] =>
  resumedAccounts(accounts, { policy, classPolicy: ledger.policy, labels, budgetId }).filter(({ limited }) =>
    limited.includes(USD),
  );

/** Adds a grant to it, once however many processes carry the grant out. */
export async function raiseResumed(
  accounts: PoolAccounts,
  run: Run,
  grantId: string,
  usd: Nanos,
): Promise<void> {
  for (const account of resumedMoney(accounts, run)) {
    const claim = { field: `grant:${grantId}`, value: String(usd), adds: usd };
    await accounts.pool.send({ type: "claim", key: keyOf(run, USD), keepMs: KEEP_MS, ...claim });
    await account.giveBack();
  }
}
