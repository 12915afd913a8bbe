export const TOKEN_CLASSES = ["input", "cacheRead", "cacheWrite", "output", "reasoning"] as const;
export type TokenClass = (typeof TOKEN_CLASSES)[number];

/** Five disjoint counts: `input` excludes both cache classes, and `output` excludes `reasoning`. */
export type Tokens = Record<TokenClass, number>;

/** What one model call used. */
export interface Usage {
  tokens: Tokens;
  /**
   * Parts of those tokens that have their own rate (audio, one-hour cache writes) and hosted tool uses,
   * under the price catalogue's usage keys and with its meaning, such as `web_searches`.
   */
  details?: Readonly<Record<string, number>> | undefined;
  serviceTier?: string | undefined;
  /** It was kept in one region, which may cost more. */
  regional?: boolean | undefined;
}

export const noTokens = (): Tokens => ({ input: 0, cacheRead: 0, cacheWrite: 0, output: 0, reasoning: 0 });

export const allInput = (tokens: Tokens): number => tokens.input + tokens.cacheRead + tokens.cacheWrite;

export const allOutput = (tokens: Tokens): number => tokens.output + tokens.reasoning;

export const allTokens = (tokens: Tokens): number => allInput(tokens) + allOutput(tokens);

export function addTokens(sum: Tokens, more: Tokens): void {
  sum.input += more.input;
  sum.cacheRead += more.cacheRead;
  sum.cacheWrite += more.cacheWrite;
  sum.output += more.output;
  sum.reasoning += more.reasoning;
}

/** No call uses this many tokens. A larger count is a fault in whatever reported it. */
export const MAX_TOKEN_COUNT = 1e9;

export const isTokenCount = (value: unknown): value is number =>
  Number.isInteger(value) && (value as number) >= 0 && (value as number) <= MAX_TOKEN_COUNT;

/** Splits totals that include their parts, as `gen_ai.usage.*` and OpenAI report them. */
export function fromInclusive(totals: Tokens): Tokens {
  const { cacheRead, cacheWrite, reasoning } = totals;
  // A total below its own parts can only have left them out.
  const cached = cacheRead + cacheWrite;
  const input = totals.input >= cached ? totals.input - cached : totals.input;
  const output = totals.output >= reasoning ? totals.output - reasoning : totals.output;
  return { input, cacheRead, cacheWrite, output, reasoning };
}
