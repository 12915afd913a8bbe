import { setTimeout as sleep } from "node:timers/promises";
import { GENERATION } from "../../core/index.ts";
import { budgetErrorIn } from "../run/budget-error.ts";
import type { Runtime } from "../run/runtime.ts";

/**
 * The options of `retry`.
 *
 * @example
 * await retry(extract, { attempts: 4, when: (error) => error instanceof SyntaxError });
 */
export interface RetryOptions {
  /** The most attempts, the first included; 3 by default. */
  attempts?: number | undefined;
  /** The longest pause before the second attempt; 250 by default. It doubles each time, up to 30 seconds. */
  delayMs?: number | undefined;
  /** Whether an error is worth another attempt. By default any is. */
  when?: ((error: unknown) => boolean) | undefined;
}

const LONGEST_PAUSE_MS = 30_000;

export async function retry<T>(
  runtime: Runtime,
  fn: (attempt: number) => T | PromiseLike<T>,
  options: RetryOptions = {},
): Promise<T> {
  const { attempts = 3, delayMs = 250, when } = options;
  for (let attempt = 1; ; attempt++) {
    try {
      return await runtime.inScope({ retry: { attempt } }, () => fn(attempt));
    } catch (error) {
      if (!(attempt < attempts) || budgetErrorIn(error) || (when && !when(error))) throw error;
      const { scope } = runtime;
      const ledger = runtime.runOf(scope)?.ledger;
      const pause = Math.min(LONGEST_PAUSE_MS, delayMs * 2 ** (attempt - 1)) * (0.5 + Math.random() / 2);
      const left = ledger?.deadlineFor(scope.kind ?? GENERATION)?.timeLeft(runtime.clock.now()) ?? Infinity;
      if (ledger?.ended || pause >= left) throw error;
      await sleep(pause);
    }
  }
}
