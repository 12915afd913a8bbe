import type { Usage } from "../../../core/index.ts";
import { type Count, disjointUsage } from "../reply/usage.ts";

export const googleProvider = (url: string): string =>
  /\/(publishers|projects)\//.test(url) ? "gcp.vertex_ai" : "gcp.gemini";

/** What Gemini adds by writing out references and optional members in a schema. */
export const SCHEMA_TOKENS_PER_CHAR = 0.25;

/** The most that one request writes. A longer reply is continued by further requests. */
const MOST_PER_REQUEST = 65_536;

/**
 * A long reply takes several requests, and its cap counts over all of them. This is what one request can write.
 *
 * @param continuation The token by which the request asks for more of a reply.
 */
export function partOfCap(cap: number | undefined, continuation: string | undefined) {
  const maxOutputTokens = cap && Math.min(cap, MOST_PER_REQUEST);
  if (!continuation) return { maxOutputTokens };
  return {
    maxOutputTokens,
    // A lower cap might be one that the reply has passed already, so it goes as written or not at all.
    leastCap: MOST_PER_REQUEST,
    storedHistory: continuation,
    resumedTokens: cap ?? MOST_PER_REQUEST,
  };
}

type Medium = "image" | "video" | "audio";

/** A reply's counts, as both of Gemini's APIs give them. */
interface GeminiCounts {
  /** With the cached tokens, and without what hosted tools added. */
  prompt: Count;
  cached: Count;
  toolUse: Count;
  /** Without the thoughts. */
  output: Count;
  thoughts: Count;
  searches: number;
  media(medium: Medium): { input: number; cached: number; output: number };
}

export function geminiUsage(
  model: string,
  counts: GeminiCounts,
  tier: string | undefined,
): Usage | undefined {
  // Up to Gemini 2.5 a grounded prompt has one fee, however many queries it makes.
  const searches = /gemini-[12]/.test(model) ? Math.min(counts.searches, 1) : counts.searches;
  const details: Record<string, number> = { web_searches: searches };
  for (const medium of ["image", "video", "audio"] as const) {
    const { input, cached, output } = counts.media(medium);
    details[`input_${medium}_tokens`] = input;
    details[`cache_${medium}_read_tokens`] = cached;
    details[`output_${medium}_tokens`] = output;
  }
  const cacheRead = counts.cached ?? 0;
  const fresh = (counts.prompt ?? Number.NaN) - cacheRead;
  const toolUse = counts.toolUse ?? 0;
  const input = fresh >= 0 && toolUse >= 0 ? fresh + toolUse : undefined;
  return disjointUsage(
    { input, cacheRead, output: counts.output ?? 0, reasoning: counts.thoughts },
    details,
    tier,
  );
}
