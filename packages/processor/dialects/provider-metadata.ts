import type { Attributes } from "./attributes.ts";
import { includes } from "./bytes.ts";
import { FIELD } from "./fields.ts";
import { at, type JsonObject, objectIn } from "./json-content.ts";

/** OpenAI caches no shorter prompt. */
const MIN_CACHED_TOKENS = 1024;

/** Reads what the AI SDK's providers say of a call's price. Until version 6, much of it is nowhere else on the span. */
export function readProviderMetadata(span: Attributes): void {
  const parsed = objectIn(span, FIELD.providerMetadata);
  const metadata = parsed ?? {};
  const {
    anthropic,
    bedrock,
    openai = metadata.azure,
    google = metadata.vertex,
    deepseek,
    openrouter,
    gateway,
  } = metadata;
  if (anthropic) readAnthropic(span, anthropic);
  if (google) readGoogle(span, google);
  if (openai) readOpenAi(span, openai);
  if (openrouter) readOpenRouter(span, at(openrouter, "usage"));
  span.fill(
    FIELD.cacheReadTokens,
    at(bedrock, "usage", "cacheReadInputTokens") ?? at(deepseek, "promptCacheHitTokens"),
  );
  span.fill(FIELD.cacheWriteTokens, at(bedrock, "usage", "cacheWriteInputTokens"));
  // Vercel's gateway writes its charge as text, and 0 when the provider bills the caller's own key.
  const charged = Number(at(gateway, "cost"));
  if (charged > 0) span.fill(FIELD.costUsd, charged);
  if (span.has(FIELD.partsIncluded)) return;
  const wasCut = !parsed && span.has(FIELD.providerMetadata);
  if (wasCut || hidesCacheReads(span, metadata)) span.fill(FIELD.inexact, 1);
  if (!span.has(FIELD.uncachedTokens) && /anthropic|bedrock/.test(span.text(FIELD.provider)))
    leaveCacheApart(span);
}

function readAnthropic(span: Attributes, anthropic: unknown): void {
  const usage = at(anthropic, "usage");
  span.fill(
    FIELD.cacheReadTokens,
    at(usage, "cache_read_input_tokens") ?? at(anthropic, "cacheReadInputTokens"),
  );
  span.fill(
    FIELD.cacheWriteTokens,
    at(usage, "cache_creation_input_tokens") ?? at(anthropic, "cacheCreationInputTokens"),
  );
  span.fill(FIELD.hourCacheWriteTokens, at(usage, "cache_creation", "ephemeral_1h_input_tokens"));
  span.fill(FIELD.webSearches, at(usage, "server_tool_use", "web_search_requests"));
  if (at(usage, "inference_geo") === "us") span.fill(FIELD.regional, 1);
  setTier(span, at(usage, "speed") === "fast" ? "fast" : at(usage, "service_tier"));

  // Version 5 passes Anthropic's input on, and version 6 adds the cache to it. Anthropic's own count tells which.
  const input = span.number(FIELD.inputTokens);
  const cached = span.number(FIELD.cacheReadTokens) + span.number(FIELD.cacheWriteTokens);
  const uncached = at(usage, "input_tokens");
  const included = typeof uncached === "number" ? input >= uncached + cached : span.has(FIELD.partsIncluded);
  span.fill(FIELD.uncachedTokens, included ? input - cached : input);
}

function readGoogle(span: Attributes, google: unknown): void {
  const count = (name: string): number => Number(at(google, "usageMetadata", name) ?? 0);
  setTier(span, at(google, "serviceTier"));
  const queries = at(google, "groundingMetadata", "webSearchQueries");
  if (Array.isArray(queries)) {
    // Before Gemini 3, a grounded prompt is charged once, however many searches it made.
    const perPrompt = /gemini-[12]/.test(span.text(FIELD.requestModel));
    span.fill(FIELD.webSearches, perPrompt ? Math.min(1, queries.length) : queries.length);
  }
  if (count("promptTokenCount") === 0) return;
  const input = count("promptTokenCount") + count("toolUsePromptTokenCount");
  const output = count("candidatesTokenCount") + count("thoughtsTokenCount");
  span.put(FIELD.inputTokens, input);
  span.put(FIELD.outputTokens, output);
  span.put(FIELD.totalTokens, input + output);
  span.fill(FIELD.cacheReadTokens, count("cachedContentTokenCount"));
  span.fill(FIELD.reasoningTokens, count("thoughtsTokenCount"));
}

function readOpenAi(span: Attributes, openai: unknown): void {
  span.fill(FIELD.cacheReadTokens, at(openai, "cachedPromptTokens"));
  span.fill(FIELD.reasoningTokens, at(openai, "reasoningTokens"));
  setTier(span, at(openai, "serviceTier"));
}

function readOpenRouter(span: Attributes, usage: unknown): void {
  span.fill(FIELD.cacheReadTokens, at(usage, "promptTokensDetails", "cachedTokens"));
  span.fill(FIELD.reasoningTokens, at(usage, "completionTokensDetails", "reasoningTokens"));
  const charged = Number(at(usage, "cost"));
  // With the caller's own key, OpenRouter charges only a fee, and the provider the rest.
  const upstream = Number(at(usage, "costDetails", "upstreamInferenceCost"));
  const cost = upstream > charged ? charged + upstream : charged;
  if (cost > 0) span.fill(FIELD.costUsd, cost);
}

function setTier(span: Attributes, tier: unknown): void {
  if (typeof tier === "string" && /^\w{1,32}$/.test(tier)) span.putText(FIELD.serviceTier, tier);
}

/** Before `inputTokenDetails`, the span of a call that does not stream has no count of cache reads. */
function hidesCacheReads(span: Attributes, { openai, azure, bedrock }: JsonObject): boolean {
  if (span.has(FIELD.cacheReadTokens)) return false;
  if (openai || azure) return span.number(FIELD.inputTokens) >= MIN_CACHED_TOKENS;
  // Bedrock caches only where the prompt asks it to. A call that wrote the cache was mostly not in it.
  if (!bedrock || span.number(FIELD.cacheWriteTokens) > 0) return false;
  return !span.has(FIELD.prompt) || includes(span.decoded(FIELD.prompt), "cachePoint");
}

/** Version 5 passes the provider's input on. Early releases of version 6 look the same, and add the cache to it. */
function leaveCacheApart(span: Attributes): void {
  const input = span.number(FIELD.inputTokens);
  const cached = span.number(FIELD.cacheReadTokens) + span.number(FIELD.cacheWriteTokens);
  span.put(FIELD.uncachedTokens, input);
  if (cached > 0 && input >= cached) span.fill(FIELD.inexact, 1);
}
