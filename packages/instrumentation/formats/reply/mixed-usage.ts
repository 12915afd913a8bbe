import type { Usage } from "../../../core/index.ts";
import { type GatewayUsage, gatewaySearches } from "./gateway-usage.ts";
import { type Count, inclusiveUsage } from "./usage.ts";

interface Lifetimes {
  ephemeral_1h_input_tokens?: Count;
}

interface Details {
  cached_tokens?: Count;
  cache_write_tokens?: Count;
  cache_write_tokens_details?: { ttl_12h_tokens?: Count } | null;
  // Cache writes as LiteLLM and Qwen spell them.
  cache_creation_tokens?: Count;
  cache_creation_input_tokens?: Count;
  cache_creation_token_details?: Lifetimes | null;
  reasoning_tokens?: Count;
  audio_tokens?: Count;
  image_tokens?: Count;
}

/** The usage of OpenAI's APIs, with all that gateways and other hosts put in it or in its place. */
export interface MixedUsage extends GatewayUsage {
  prompt_tokens?: Count;
  input_tokens?: Count;
  completion_tokens?: Count;
  output_tokens?: Count;
  total_tokens?: Count;
  reasoning_tokens?: Count;
  prompt_tokens_details?: Details | null;
  input_tokens_details?: Details | null;
  completion_tokens_details?: Details | null;
  output_tokens_details?: Details | null;
  // Cache reads as DeepSeek, Mistral and Moonshot spell them.
  prompt_cache_hit_tokens?: Count;
  num_cached_tokens?: Count;
  cached_tokens?: Count;
  // Anthropic's own counts.
  cache_read_input_tokens?: Count;
  cache_creation_input_tokens?: Count;
  cache_creation?: Lifetimes | null;
}

/** What the request or the rest of the reply says. */
interface Known {
  serviceTier?: string | null | undefined;
  /** The request asks for its cache to last an hour, which few gateways report. */
  asksForAnHour?: boolean;
  /** Hosted tool uses, where the usage has no count of them. */
  uses?: Record<string, Count>;
}

function cacheOf(usage: MixedUsage, input: Details, given: number) {
  const read =
    input.cached_tokens ||
    usage.prompt_cache_hit_tokens ||
    usage.num_cached_tokens ||
    usage.cached_tokens ||
    usage.cache_read_input_tokens ||
    0;
  // OpenRouter reports a Gemini cache that one call both made and used as written and as read.
  const twice = input.cache_write_tokens === read && 2 * read > given;
  const write =
    (!twice && input.cache_write_tokens) ||
    input.cache_creation_tokens ||
    input.cache_creation_input_tokens ||
    usage.cache_creation_input_tokens ||
    0;
  return { read, write };
}

/** Reads each count by what it means: a name does not say whether the input has the cache in it, or the output its reasoning. */
export function mixedUsage(
  usage: MixedUsage,
  { serviceTier, asksForAnHour, uses }: Known = {},
): Usage | undefined {
  const given = usage.prompt_tokens ?? usage.input_tokens;
  const written = usage.completion_tokens ?? usage.output_tokens;
  if (typeof given !== "number" || typeof written !== "number" || given < 0 || written < 0) return undefined;
  const input = usage.prompt_tokens_details ?? usage.input_tokens_details ?? {};
  const output = usage.completion_tokens_details ?? usage.output_tokens_details ?? {};
  const { read, write } = cacheOf(usage, input, given);
  const reasoning = output.reasoning_tokens || usage.reasoning_tokens;

  // The total has everything in it, so what it has beyond the other two shows what they leave out.
  const unlisted = Math.max(0, (usage.total_tokens ?? 0) - given - written);
  const inTotal = [read + write, write].find(
    (part) => part > 0 && unlisted !== reasoning && [part, part + (reasoning ?? 0)].includes(unlisted),
  );
  const passedOn =
    usage.total_tokens == null &&
    usage.prompt_tokens == null &&
    !input.cached_tokens &&
    (usage.cache_read_input_tokens || usage.cache_creation_input_tokens);
  const cacheLeftOut = inTotal ?? (passedOn || given < read + write ? read + write : 0);
  // Gemini and xAI leave reasoning out of the output.
  const reasoningLeftOut = unlisted - (inTotal ?? 0);

  const lifetimes = usage.cache_creation ?? input.cache_creation_token_details;
  const counts = {
    input: given + cacheLeftOut,
    cacheRead: read,
    cacheWrite: write,
    output: written + reasoningLeftOut,
    reasoning: reasoning || reasoningLeftOut,
  };
  const details = {
    ...uses,
    cache_write_1h_tokens: lifetimes ? lifetimes.ephemeral_1h_input_tokens : asksForAnHour ? write : 0,
    cache_write_12h_tokens: input.cache_write_tokens_details?.ttl_12h_tokens,
    input_audio_tokens: input.audio_tokens,
    input_image_tokens: input.image_tokens,
    output_audio_tokens: output.audio_tokens,
    output_image_tokens: output.image_tokens,
    web_searches: gatewaySearches(usage) || uses?.web_searches,
  };
  return inclusiveUsage(counts, details, serviceTier);
}
