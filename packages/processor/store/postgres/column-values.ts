// What a sender wrote can be anything, and one value that Postgres refuses would hold up every later run.
import type { RunSummary } from "../../../core/index.ts";
import type { ModelShare } from "../records/index.ts";

export const LAST_TIME = Date.UTC(9999, 0);
/** An index entry holds at most 2,700 bytes. Names from spans are already cut far shorter than this. */
const MAX_TEXT = 600;

export const timestamp = (ms: number): string =>
  new Date(Math.min(Math.max(0, Math.floor(ms)), LAST_TIME)).toISOString();

/** Postgres takes neither a NUL nor half of a surrogate pair. */
export const asText = (text: string): string =>
  text.length > MAX_TEXT || /[\0\ud800-\udfff]/.test(text)
    ? Buffer.from(text.slice(0, MAX_TEXT)).toString().replaceAll("\0", "\ufffd")
    : text;

/** Sums of absurd figures must not overflow, which would fail every later write. */
export const amount = (value: number): number => (Math.abs(value) < 1e100 ? value : 0);

export const amountsOf = (part: ModelShare | RunSummary) => ({
  cost: amount(part.cost),
  estimated_cost: amount(part.estimatedCost),
  unpriced_calls: amount(part.unpricedCalls),
  unpriced_tokens: amount(part.unpricedTokens),
  loose_calls: part.looseCalls,
  input: amount(part.tokens.input),
  cache_read: amount(part.tokens.cacheRead),
  cache_write: amount(part.tokens.cacheWrite),
  output: amount(part.tokens.output),
  reasoning: amount(part.tokens.reasoning),
});
