import {
  fromInclusive,
  isTokenCount,
  type Nanos,
  type Tokens,
  toNanos,
  type Usage,
} from "../../../core/index.ts";

export type Count = number | null | undefined;
type Counts = Partial<Record<keyof Tokens, Count>>;

/** Usage from disjoint counts. Undefined if the input or output is missing, or if any count is not believable. */
export function disjointUsage(
  counts: Counts,
  details: Record<string, Count> = {},
  serviceTier?: string | null,
): Usage | undefined {
  const tokens = {
    input: counts.input ?? Number.NaN,
    cacheRead: counts.cacheRead ?? 0,
    cacheWrite: counts.cacheWrite ?? 0,
    output: counts.output ?? Number.NaN,
    reasoning: counts.reasoning ?? 0,
  };
  for (const key in tokens) if (!isTokenCount(tokens[key as keyof Tokens])) return undefined;
  let used: Record<string, number> | undefined;
  for (const key in details) {
    const count = details[key];
    if (!count) continue;
    if (!isTokenCount(count)) return undefined;
    used ??= {};
    used[key] = count;
  }
  return { tokens, details: used, serviceTier: serviceTier || undefined };
}

/** The same from totals that include their parts. */
export const inclusiveUsage: typeof disjointUsage = (counts, details, serviceTier) => {
  const usage = disjointUsage(counts, details, serviceTier);
  if (usage) usage.tokens = fromInclusive(usage.tokens);
  return usage;
};

/** No call costs this much. A larger figure is in some other unit, or a fault. */
const MAX_USD = 10_000;

export function costOf(usd: unknown): Nanos | undefined {
  const amount = typeof usd === "string" && usd !== "" ? Number(usd) : usd;
  return typeof amount === "number" && amount >= 0 && amount <= MAX_USD ? toNanos(amount) : undefined;
}
