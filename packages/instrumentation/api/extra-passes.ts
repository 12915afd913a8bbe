import { type Amount, amountOf, hasRoomToSpare, respellKind } from "../../core/index.ts";
import { budgetErrorIn } from "../run/budget-error.ts";
import { byDeadline } from "../run/deadline.ts";
import type { Run } from "../run/run.ts";
import type { Runtime } from "../run/runtime.ts";

/**
 * The options of `run.extraPasses`.
 *
 * @example
 * await run.extraPasses(draft, polish, { maxPasses: 5, until: (text, before) => text === before });
 */
export interface PassOptions<T> {
  /** The most passes to make; 3 by default. */
  maxPasses?: number | undefined;
  /** The step kind of the passes; `extra_pass` by default. */
  kind?: string | undefined;
  /** Is given each pass's result and the value before it. Return true to keep that result and stop. */
  until?: ((value: T, before: T) => boolean) | undefined;
}

/** Improves a value pass by pass, for as long as the run can spare what the last pass took. */
export async function extraPasses<T>(
  runtime: Runtime,
  run: Run,
  initial: T,
  pass: (value: T, index: number) => T | PromiseLike<T>,
  { maxPasses = 3, kind: written = "extra_pass", until }: PassOptions<T>,
): Promise<T> {
  const { ledger } = run;
  const kind = respellKind(written);
  let value = initial;
  let last: { used: Amount; ms: number } = { used: amountOf(() => 0), ms: ledger.history.slowestMs };
  for (
    let index = 0;
    index < maxPasses && hasRoomToSpare(ledger, kind, last.used, last.ms, run.now());
    index++
  ) {
    const before = { value, spent: [...ledger.account.spent] as Amount, at: run.now() };
    try {
      const work = runtime.inScope({ run, kind, round: {}, optional: true }, () => pass(before.value, index));
      value = await byDeadline(run, kind, "an extra pass", work);
    } catch (error) {
      if (budgetErrorIn(error)) break;
      throw error;
    }
    if (until?.(value, before.value)) break;
    last = {
      used: amountOf((each) => ledger.account.spent[each] - before.spent[each]),
      ms: run.now() - before.at,
    };
  }
  return value;
}
