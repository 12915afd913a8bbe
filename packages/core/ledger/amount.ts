import type { Nanos } from "../money.ts";
import type { Ceilings } from "../policy/resolved.ts";
import { allTokens, type Tokens } from "../usage.ts";

/** One number for each thing that a ceiling can count, in the order of `CEILING_NAMES`. Time is counted apart, by `WallClock`. */
export type Amount = [
  usd: Nanos,
  tokens: number,
  input: number,
  cacheRead: number,
  cacheWrite: number,
  output: number,
  reasoning: number,
  toolCalls: number,
  retries: number,
];

export const DIMENSIONS = [0, 1, 2, 3, 4, 5, 6, 7, 8] as const;
export type Dimension = (typeof DIMENSIONS)[number];

export const USD = 0;
export const TOKENS = 1;
export const TOOL_CALLS = 7;
export const RETRIES = 8;
/** The classes of the input tokens that are not read from a cache. */
export const UNCACHED = [2, 4] as const;

/** As the policy spells them. */
export const CEILING_NAMES = [
  "usd",
  "tokens",
  "tokens.input",
  "tokens.cacheRead",
  "tokens.cacheWrite",
  "tokens.output",
  "tokens.reasoning",
  "toolCalls",
  "retries",
] as const;

export const nothing = (): Amount => [0, 0, 0, 0, 0, 0, 0, 0, 0];

export const NOTHING: Readonly<Amount> = nothing();

export const amountOf = (of: (dimension: Dimension) => number): Amount => [
  of(0),
  of(1),
  of(2),
  of(3),
  of(4),
  of(5),
  of(6),
  of(7),
  of(8),
];

export const limitOf = (ceilings: Ceilings): Amount => [
  ceilings.usd,
  ceilings.tokens,
  ceilings.input,
  ceilings.cacheRead,
  ceilings.cacheWrite,
  ceilings.output,
  ceilings.reasoning,
  ceilings.toolCalls,
  ceilings.retries,
];

/** A limit on one dimension and none on the others. */
export const limitOn = (dimension: Dimension, limit: number): Amount =>
  amountOf((each) => (each === dimension ? limit : Infinity));

export const modelAmount = (cost: Nanos, tokens: Tokens, retries: number): Amount => [
  cost,
  allTokens(tokens),
  tokens.input,
  tokens.cacheRead,
  tokens.cacheWrite,
  tokens.output,
  tokens.reasoning,
  0,
  retries,
];

export const toolAmount = (price: Nanos, retries: number): Amount => [price, 0, 0, 0, 0, 0, 0, 1, retries];

export const tokensOf = (amount: Readonly<Amount>): Tokens => ({
  input: amount[2],
  cacheRead: amount[3],
  cacheWrite: amount[4],
  output: amount[5],
  reasoning: amount[6],
});

/** Whole units of each limit. The epsilon keeps 30% of 10 from being 2. */
export const shareOf = (limit: Readonly<Amount>, share: number): Amount =>
  amountOf((each) => (limit[each] === Infinity ? Infinity : Math.floor(limit[each] * share + 1e-6)));

export function add(sum: Amount, amount: Readonly<Amount>, times: number): void {
  for (const each of DIMENSIONS) sum[each] += amount[each] * times;
}

export const ceilingsOf = (limit: Readonly<Amount>, wallClockMs: number): Ceilings => ({
  ...tokensOf(limit),
  usd: limit[USD],
  tokens: limit[TOKENS],
  toolCalls: limit[TOOL_CALLS],
  retries: limit[RETRIES],
  wallClockMs,
});

export const usdAmount = (usd: Nanos): Amount => [usd, 0, 0, 0, 0, 0, 0, 0, 0];

/** A call's worst case grows in a straight line with its cap: `base + cap × perToken`. */
export interface WorstCase {
  base: Readonly<Amount>;
  perToken: Readonly<Amount>;
}

export const atCap = ({ base, perToken }: WorstCase, cap: number): Amount =>
  amountOf((each) => base[each] + Math.ceil(perToken[each] * cap));

/** By how much `amount` is above `other`, in each dimension where it is. */
export const excess = (amount: Readonly<Amount>, other: Readonly<Amount>): Amount =>
  amountOf((each) => Math.max(0, amount[each] - other[each]));
