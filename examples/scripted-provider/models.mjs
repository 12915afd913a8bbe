import { Rejection } from "./rejection.mjs";

const claude = (input, output, maxOutputTokens, minCachedTokens) => ({
  input,
  output,
  cacheRead: input / 10,
  cacheWrite: input * 1.25,
  cacheWriteHour: input * 2,
  maxOutputTokens,
  minCachedTokens,
});

const LEVELS = ["low", "medium", "high"];
const gpt = (input, output, efforts, more) => ({
  input,
  cacheRead: input / 10,
  output,
  maxOutputTokens: 128_000,
  reasons: true,
  efforts,
  ...more,
});
const toolset = { computerTool: "computer_toolset_20260801" };

/**
 * List prices in USD per million tokens, without long-context tiers. A model that `insists` calls
 * a tool that the tool choice forbids, unless it is told in words to answer, and its call then fails. A
 * `strict` one is served as Mistral serves it.
 */
const listed = {
  "gpt-4.1": { input: 2, cacheRead: 0.5, output: 8, maxOutputTokens: 32_768 },
  "gpt-4.1-mini": { input: 0.4, cacheRead: 0.1, output: 1.6, maxOutputTokens: 32_768 },
  "gpt-4.1-nano": { input: 0.1, cacheRead: 0.025, output: 0.4, maxOutputTokens: 32_768 },
  "gpt-4o": { input: 2.5, cacheRead: 1.25, output: 10, maxOutputTokens: 16_384 },
  "gpt-4o-2024-05-13": { input: 5, output: 15, maxOutputTokens: 4096 },
  "gpt-4o-mini": { input: 0.15, cacheRead: 0.075, output: 0.6, maxOutputTokens: 16_384 },
  "gpt-5": gpt(1.25, 10, ["minimal", ...LEVELS]),
  "gpt-5-mini": gpt(0.25, 2, ["minimal", ...LEVELS]),
  "gpt-5.4": gpt(2.5, 15, ["none", ...LEVELS, "xhigh"]),
  "gpt-5.4-mini": gpt(0.75, 4.5, ["none", ...LEVELS, "xhigh"]),
  "gpt-6-sol": gpt(2, 10, ["none", ...LEVELS, "xhigh", "max"], { takesUpdates: true, takesAsync: true }),
  "openai/gpt-oss-120b": {
    input: 0.15,
    cacheRead: 0.075,
    output: 0.6,
    maxOutputTokens: 65_536,
    insists: true,
  },
  "mistral-large-2411": { input: 2, output: 6, strict: true },
  o3: { input: 2, cacheRead: 0.5, output: 8, maxOutputTokens: 100_000, reasons: true },
  "o4-mini": { input: 1.1, cacheRead: 0.275, output: 4.4, maxOutputTokens: 100_000, reasons: true },
  "text-embedding-3-small": { input: 0.02, output: 0 },
  "text-embedding-3-large": { input: 0.13, output: 0 },
  "claude-haiku-4-5": claude(1, 5, 64_000, 4096),
  "claude-sonnet-4-5": claude(3, 15, 64_000, 1024),
  "claude-opus-4-1": claude(15, 75, 32_000, 1024),
  "claude-opus-4-5": claude(5, 25, 64_000, 4096),
  "claude-haiku-5-5": { ...claude(0.1, 0.5, 128_000, 1024), ...toolset },
  "claude-sonnet-5-5": { ...claude(2, 10, 128_000, 1024), ...toolset, cacheRead: 0.1, alwaysThinks: true },
  "claude-sonnet-5-6": { ...claude(2, 10, 128_000, 1024), ...toolset, cacheRead: 0.1, alwaysThinks: true },
  "claude-opus-5-6": { ...claude(4, 20, 128_000, 1024), ...toolset, cacheRead: 0.2, alwaysThinks: true },
  "gemini-3-flash-preview": {
    input: 0.5,
    cacheRead: 0.05,
    output: 3,
    maxOutputTokens: 65_536,
    insists: true,
  },
  "gemini-2.5-flash": { input: 0.3, cacheRead: 0.03, output: 2.5, maxOutputTokens: 65_536 },
  "gemini-2.5-pro": {
    input: 1.25,
    cacheRead: 0.125,
    output: 10,
    maxOutputTokens: 65_536,
    alwaysThinks: true,
  },
  "global.anthropic.claude-haiku-4-5-20251001-v1:0": claude(1, 5, 64_000, 4096),
  "global.anthropic.claude-sonnet-4-5-20250929-v1:0": claude(3, 15, 64_000, 1024),
  "global.amazon.nova-2-lite-v1:0": { input: 0.3, cacheRead: 0.075, output: 2.5, maxOutputTokens: 65_535 },
  "command-a-03-2025": { input: 2.5, output: 10, maxOutputTokens: 8000 },
  "embed-v4.0": { input: 0.12, output: 0 },
  "amazon.nova-pro-v1:0": { input: 0.8, cacheRead: 0.2, output: 3.2, maxOutputTokens: 10_000 },
};

/** The rates and limits of a model, also under its dated name or with a gateway's `vendor/` prefix. */
export function findModel(name, added) {
  const plain = String(name).replace(/^\w+\/|-\d{4}-?\d\d-?\d\d$/g, "");
  const model = added[name] ?? listed[name] ?? listed[plain];
  if (!model) {
    throw new Rejection(`The model '${name}' does not exist. Add it to startProvider({ models }).`, 404);
  }
  return {
    cacheRead: model.input,
    cacheWrite: model.input,
    cacheWriteHour: model.input,
    maxOutputTokens: 16_384,
    minCachedTokens: 1024,
    ...model,
  };
}

const TIERS = { priority: 2, flex: 0.5 };

export function costOf({ tokens, hourCacheWrite, tier }, model) {
  const perMillion =
    tokens.input * model.input +
    tokens.cacheRead * model.cacheRead +
    (tokens.cacheWrite - hourCacheWrite) * model.cacheWrite +
    hourCacheWrite * model.cacheWriteHour +
    (tokens.output + tokens.reasoning) * model.output;
  return (perMillion * (TIERS[tier] ?? 1)) / 1e6;
}
