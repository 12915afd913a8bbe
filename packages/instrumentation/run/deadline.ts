import { pastDeadline } from "../../core/index.ts";
import type { BudgetExceededError } from "./budget-error.ts";
import type { Run } from "./run.ts";

/**
 * Calls back if work of this kind is still going at its deadline, which under a reserved tail comes
 * before the run's. Returns a function that cancels the watch; undefined when there is no deadline.
 */
export function atDeadline(
  run: Run,
  kind: string,
  what: string,
  callback: (error: BudgetExceededError) => void,
  options?: { keepAlive: boolean },
): (() => void) | undefined {
  const account = run.ledger.deadlineFor(kind);
  if (!account) return undefined;
  return run.services.clock.at(
    account.deadline,
    () => {
      const refusal = pastDeadline(account, run.now(), 0);
      run.ledger.outcome.refused(refusal, run.now());
      callback(run.refuse(refusal, `more time for ${what}`));
    },
    options,
  );
}

/** Settles as `work` does, or rejects at the deadline though `work` never settles. */
export function byDeadline<T>(run: Run, kind: string, what: string, work: T | PromiseLike<T>): Promise<T> {
  if (!run.ledger.deadlineFor(kind)) return Promise.resolve(work);
  return new Promise((resolve, reject) => {
    const cancel = atDeadline(run, kind, what, reject);
    Promise.resolve(work).then(resolve, reject).finally(cancel);
  });
}
