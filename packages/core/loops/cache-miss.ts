import { formatUsd } from "../money.ts";
import { cachesUnasked, type ModelPrice } from "../prices/index.ts";
import type { CacheMiss, Step } from "../trajectory.ts";
import { allInput, type Tokens, type Usage } from "../usage.ts";
import { commonest, indexesWhere, type ShapeDetector } from "./detector.ts";

/** Caches fill in blocks and lag a little, so a smaller shortfall is no miss. */
const LEAST_LOST_TOKENS = 1024;
const LEAST_LOST_SHARE = 0.2;

/**
 * What a call paid for input that the turn before it had left in the cache, over the price of reading it there.
 *
 * @param before What that turn used.
 */
export function missOf(
  before: Tokens,
  usage: Usage,
  price: ModelPrice,
  cause: CacheMiss["cause"],
): CacheMiss | undefined {
  const { tokens } = usage;
  const shown = before.cacheRead + before.cacheWrite;
  const cached = cachesUnasked(price) && (shown > 0 || cause) ? allInput(before) : shown;
  // A context that has been halved was compacted, and what is left of it is new.
  if (allInput(tokens) < allInput(before) / 2) return undefined;
  const lost = Math.min(cached, allInput(tokens)) - tokens.cacheRead;
  if (lost < Math.max(LEAST_LOST_TOKENS, cached * LEAST_LOST_SHARE)) return undefined;

  const rewritten = Math.min(lost, tokens.cacheWrite);
  const cacheWrite = tokens.cacheWrite - rewritten;
  const warm = {
    ...tokens,
    input: tokens.input - (lost - rewritten),
    cacheRead: tokens.cacheRead + lost,
    cacheWrite,
  };
  const hour = usage.details?.cache_write_1h_tokens;
  const details = hour
    ? { ...usage.details, cache_write_1h_tokens: Math.min(hour, cacheWrite) }
    : usage.details;
  const loss = price.cost(usage).total - price.cost({ ...usage, tokens: warm, details }).total;
  return loss > 0 ? { loss, cause } : undefined;
}

const BECAUSE: Record<NonNullable<CacheMiss["cause"]>, string> = {
  tools: "the tools changed",
  system: "the system prompt changed",
  message: "an early message changed",
  model: "the conversation moved to another model",
  expired: "a pause outlasted the cache",
};

/** The run paid again for a prefix that it had cached. There is one finding for each cause, and its cost is the loss. */
export const cacheMiss: ShapeDetector = ({ steps }, _norms, found) => {
  if (!steps.some((step) => step.cacheMiss)) return;
  for (const cause of new Set(steps.flatMap((step) => (step.cacheMiss ? [step.cacheMiss.cause] : [])))) {
    const indexes = indexesWhere(
      steps,
      (step) => step.cacheMiss !== undefined && step.cacheMiss.cause === cause,
    );
    const missed = indexes.map((index) => steps[index] as Step);
    const cost = missed.reduce((sum, step) => sum + (step.cacheMiss?.loss ?? 0), 0);
    const subject = commonest(missed.map((step) => step.name));
    const first = `step ${(indexes[0] as number) + 1}`;
    const where = indexes.length === 1 ? `at ${first}` : `${indexes.length} times from ${first}`;
    const why = cause ? `, because ${BECAUSE[cause]}` : "";
    const message = `${subject} missed its prompt cache ${where}${why}, at a loss of ${formatUsd(cost)}.`;
    found.push({ kind: "cache_miss", subject, steps: indexes, cost, message });
  }
};
