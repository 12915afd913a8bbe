import { refusal, VERIFICATION } from "../../core/index.ts";
import { type BudgetExceededError, budgetErrorIn } from "./budget-error.ts";
import { atDeadline } from "./deadline.ts";
import type { Run } from "./run.ts";
import type { Runtime } from "./runtime.ts";
import type { Scope } from "./scope.ts";
import { untilStreamed } from "./until-streamed.ts";

/** After a refusal has ended a run, how long its function has to catch it and wind up. */
const GRACE_MS = 1000;

/** A returned stream that nobody reads would keep its run open for ever. */
const LONGEST_STREAM_MS = 60 * 60_000;

type Ending<T> = { value: T } | { refused: BudgetExceededError } | { error: unknown };

/** How long a result waits for calls that its function left in flight, such as a stream that it dropped. */
const IN_FLIGHT_WAIT_MS = 100;

/**
 * Ends a run for what its function threw, once its calls in flight have settled. A refusal that nothing
 * caught has exhausted it.
 */
export function endWith(runtime: Runtime, run: Run, failure?: { error: unknown }): void {
  if (failure) runtime.plugins.explainFailure?.(run, failure.error);
  const refused = budgetErrorIn(failure?.error);
  if (refused) run.stop(run.ledger.outcome.exceeded ?? refusal("ends", refused.exceeded, refused.message));
  run.inFlight.whenNone(() => run.end(failure));
}

/**
 * Runs `fn` as the body of a run, and ends the run when it is done or, if it returns a stream, when that
 * is. Resolves soon after the budget runs out, and at the deadline, even if `fn` never settles.
 */
export function supervise<T>(
  runtime: Runtime,
  run: Run,
  scope: Scope,
  fn: () => T | PromiseLike<T>,
): Promise<Ending<T>> {
  const { clock } = runtime;
  const enter = <R>(work: () => R) => runtime.inScope({ run, ...scope }, work, run.context);
  return new Promise((resolve) => {
    const resolveSoon = (ending: Ending<T>) => {
      if (!run.isOpen) return resolve(ending);
      const cancel = clock.at(clock.now() + IN_FLIGHT_WAIT_MS, () => resolve(ending));
      run.onEnd(() => {
        cancel();
        resolve(ending);
      });
    };
    const finish = (failure?: { error: unknown }) => {
      endWith(runtime, run, failure);
      if (!failure) return;
      // Whatever is thrown after the run was stopped, an abort above all, comes of stopping it.
      const refused =
        budgetErrorIn(failure.error) ?? (run.stopped.signal.aborted ? run.stopped.signal.reason : undefined);
      resolveSoon(refused ? { refused } : failure);
    };
    const giveUp = () => finish({ error: run.stopped.signal.reason });

    // A moment later, so that the calls which the same deadline aborts are booked first.
    const watchDeadline = (keepAlive: boolean) =>
      atDeadline(run, VERIFICATION, "the run", () => setTimeout(giveUp, 2), { keepAlive });
    let cancelDeadline = watchDeadline(true);
    if (cancelDeadline) run.onEnd(() => cancelDeadline?.());
    run.stopped.listen(() => run.onEnd(clock.at(clock.now() + GRACE_MS, giveUp)));

    new Promise<T>((started) => started(enter(fn)))
      .finally(() => run.settling)
      .then(
        (value) => {
          const streaming = run.isOpen ? untilStreamed(value, enter, finish) : undefined;
          if (streaming === undefined) {
            finish();
            return resolveSoon({ value });
          }
          // Nobody waits for the result any more, so a stream left unread must not keep the process alive.
          cancelDeadline?.();
          cancelDeadline = run.isOpen ? watchDeadline(false) : undefined;
          run.onEnd(clock.at(clock.now() + LONGEST_STREAM_MS, finish, { keepAlive: false }));
          resolve({ value: streaming });
        },
        (error) => finish({ error }),
      );
  });
}

/** Supervises `fn` for a caller that expects its value or its error, and so gets a refusal as an error. */
export async function inOwnRun<T>(runtime: Runtime, run: Run, fn: () => T | PromiseLike<T>): Promise<T> {
  const ending = await supervise(runtime, run, {}, fn);
  if ("value" in ending) return ending.value;
  throw "error" in ending ? ending.error : ending.refused;
}
