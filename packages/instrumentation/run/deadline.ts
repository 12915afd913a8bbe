import { pastDeadline } from "../../core/index.ts";
import type { BudgetExceededError } from "./budget-error.ts";
import type { Run } from "./run.ts";

/**
 * Calls back if work of this kind is still going at its deadline. That is earlier than the run's own if time is
 * reserved for verification. Returns a function that cancels the watch; undefined when there is no deadline.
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
  const { clock } = run.services;
  const check = () => {
    const now = run.now();
    const left = account.timeLeft(now);
    // The run's clock has been suspended, and may still be.
    if (left > 0) {
      cancel = clock.at(now + Math.max(1, left), check, options);
      return;
    }
    const refusal = pastDeadline(account, now, 0);
    run.ledger.outcome.refused(refusal, now);
    callback(run.refuse(refusal, `more time for ${what}`));
  };
  let cancel = clock.at(account.deadline, check, options);
  return () => cancel();
}

/** Settles as `work` does, or rejects at the deadline though `work` never settles. */
export function byDeadline<T>(run: Run, kind: string, what: string, work: T | PromiseLike<T>): Promise<T> {
  if (!run.ledger.deadlineFor(kind)) return Promise.resolve(work);
  return new Promise((resolve, reject) => {
    const cancel = atDeadline(run, kind, what, reject);
    Promise.resolve(work).then(resolve, reject).finally(cancel);
  });
}
