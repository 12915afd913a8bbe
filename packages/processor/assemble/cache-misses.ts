import { allInput, type CacheMiss, missOf, type PriceBook, type Step } from "../../core/index.ts";
import { findPrice } from "./price-step.ts";

const MINUTE_MS = 60_000;

/** The next turn of a conversation is this many times as long at most. A longer prompt may be another's. */
const MOST_GROWTH = 1.5;

/**
 * Marks the misses of the prompt cache in another instrumentation's run. Its spans do not say which turn a call
 * continues, so that is taken to be its worker's last cached call, if the sizes agree and that one led to tools or
 * was itself read from the cache.
 *
 * @param runStart When the run started, in epoch milliseconds.
 */
export function markCacheMisses(steps: readonly Step[], prices: PriceBook, runStart: number): void {
  let latest: Map<number, { step: Step; ledToTools: boolean }> | undefined;
  for (const step of steps) {
    const { tokens, worker, priceFacts } = step;
    const before = latest?.get(worker);
    if (before && step.type === "tool") before.ledToTools = true;
    if (step.type !== "model" || priceFacts?.tokens) continue;
    if (before && continues(step, before.step, before.ledToTools)) {
      const price = findPrice(step, prices, runStart + step.startMs);
      const usage = { ...priceFacts, tokens };
      step.cacheMiss = price && missOf(before.step.tokens, usage, price, causeOf(step, before.step));
      latest?.delete(worker);
    }
    if (tokens.cacheRead + tokens.cacheWrite === 0) continue;
    latest ??= new Map();
    latest.set(worker, { step, ledToTools: false });
  }
}

function continues(step: Step, before: Step, ledToTools: boolean): boolean {
  const growth = allInput(step.tokens) / allInput(before.tokens);
  const wasWarm = before.tokens.cacheRead * 2 > allInput(before.tokens);
  const follows = step.startMs + 1 >= before.startMs + before.durationMs;
  return follows && growth >= 1 && growth <= MOST_GROWTH && (ledToTools || wasWarm);
}

/** These spans do not show what changed in a prompt, so only another model or a pause can be named. */
function causeOf(step: Step, before: Step): CacheMiss["cause"] {
  if (step.name !== before.name) return "model";
  const minutes = before.priceFacts?.details?.cache_write_1h_tokens ? 60 : 5;
  return step.startMs - before.startMs > minutes * MINUTE_MS ? "expired" : undefined;
}
