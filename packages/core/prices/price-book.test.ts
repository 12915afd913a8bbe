import { describe, expect, test } from "vitest";
import { noTokens } from "../usage.ts";
import { createPriceBook } from "./index.ts";

const at = Date.parse("2026-12-01T12:00:00Z");
const book = createPriceBook();
const find = (model, provider = "", when = at) => book.find({ model, provider, at: when });
const usd = (price, tokens, rest = {}) =>
  price.cost({ tokens: { ...noTokens(), ...tokens }, ...rest }).total / 1e9;
const withModels = (models) => {
  const prices = createPriceBook(new Map(Object.entries(models)));
  return (model, provider = "openai") => prices.find({ model, provider, at });
};

describe("names", () => {
  test.each([
    ["claude-haiku-4-5-20251001", "anthropic", "anthropic", "claude-haiku-4-5", "exact"],
    ["claude-sonnet-4-5-ultra", "anthropic", "anthropic", "claude-sonnet-4-5", "loose"],
    ["o3-pro-2025-06-10", "openai", "openai", "o3-pro", "exact"],
    ["gpt-4.1-2026-03-01", "openai", "openai", "gpt-4.1", "exact"],
    [" GPT-4.1 ", "", "openai", "gpt-4.1", "exact"],
    ["text-embedding-3-small", "", "openai", "text-embedding-3-small", "exact"],
    ["claude-sonnet-4-5", "openai", "anthropic", "claude-sonnet-4-5", "exact"],
    ["claude-sonnet-4-5", "groq", "anthropic", "claude-sonnet-4-5", "loose"],
    ["anthropic/claude-sonnet-4.5", "vercel", "anthropic", "claude-sonnet-4-5", "exact"],
    ["anthropic/claude-sonnet-4.5", "openrouter", "openrouter", "anthropic/claude-sonnet-4.5", "exact"],
    ["models/gemini-2.5-flash", "gcp.gemini", "google", "gemini-2.5-flash", "exact"],
    [
      "publishers/anthropic/models/claude-sonnet-4-5@20250929",
      "gcp.vertex_ai",
      "google",
      "claude-sonnet-4-5",
      "exact",
    ],
    ["gpt-4.1", "azure.ai.openai", "azure", "gpt-4.1", "exact"],
    ["grok-3", "x_ai", "x-ai", "grok-3", "exact"],
    ["deepseek-chat", "deepseek", "deepseek", "deepseek-chat", "exact"],
    ["mistral-large-latest", "mistral_ai", "mistral", "mistral-large", "exact"],
    ["us.amazon.nova-pro-v1:0", "", "aws", "amazon.nova-pro-v1:0", "exact"],
    [
      encodeURIComponent(
        "arn:aws:bedrock:us-east-1::foundation-model/anthropic.claude-sonnet-4-5-20250929-v1:0",
      ),
      "aws.bedrock",
      "aws",
      "regional.anthropic.claude-sonnet-4-5-20250929-v1:0",
      "exact",
    ],
  ])("%s at %s", (name, hint, provider, model, match) => {
    expect(find(name, hint)).toMatchObject({ provider, model, match });
  });

  test.each([
    ["my-finetune", "openai"],
    ["__proto__", "constructor"],
    ["", ""],
    ["deepseek-r1:8b", "ollama"],
    ["whisper-1", "openai"],
    ["qwen-3-coder-480b", "cerebras"],
    ["gpt-4.1".padEnd(5000), "openai"],
  ])("case %#: no price", (name, hint) => {
    expect(find(name, hint)).toBeUndefined();
  });

  test("a model is worked out once, and forgotten after very many other names", () => {
    const prices = createPriceBook();
    const lookUp = (model) =>
      prices.find({ model, provider: "ollama", at }) ?? prices.find({ model, provider: "", at });
    const first = lookUp("gpt-4.1");
    expect(lookUp("gpt-4.1")).toBe(first);
    for (let i = 0; i < 5000; i++) prices.find({ model: `m${i}`, provider: "ollama", at });
    expect(lookUp("gpt-4.1")).not.toBe(first);
  });
});

describe("cost", () => {
  test("a snapshot with its own price keeps it", () => {
    expect(usd(find("gpt-4o-2024-05-13"), { input: 1e6, output: 1e6 })).toBe(20);
  });

  test("each token class has its rate, and each cache lifetime", () => {
    const tokens = { ...noTokens(), input: 5, cacheRead: 120_000, cacheWrite: 1200 };
    const sonnet = find("claude-sonnet-4-5");
    expect(sonnet.cost({ tokens })).toMatchObject({
      input: 15_000,
      cacheRead: 36e6,
      cacheWrite: 4.5e6,
      total: 40_515_000,
    });
    expect(sonnet.cost({ tokens, details: { cache_write_1h_tokens: 200 } }).cacheWrite).toBe(4.95e6);
  });

  test("a twelve-hour cache write is held and charged at 2.5 times input", () => {
    const details = { cache_write_12h_tokens: 1e6 };
    const price = find("gpt-6-sol");
    expect(usd(price, { cacheWrite: 1e6 }, { details })).toBe(2.5 * usd(price, { input: 1e6 }));
    expect(price.worstRates(1000, { cacheWrite: "12h" }).input).toBe(2.5 * usd(price, { input: 1000 }) * 1e6);
  });

  test("reasoning is charged once, as output", () => {
    expect(usd(find("gpt-5"), { output: 200, reasoning: 800 })).toBe(0.01);
  });

  test("hosted searches cost by use, also where the entry names no fee", () => {
    expect(usd(find("gpt-5"), {}, { details: { web_searches: 3 } })).toBe(0.03);
    expect(usd(find("gpt-5"), {}, { details: { web_searches: 0 } })).toBe(0);
    expect(usd(find("o3-pro"), {}, { details: { web_searches: 3 } })).toBe(0.03);
  });

  test("output of a model that lists only an input rate is not free", () => {
    expect(usd(find("text-embedding-3-small"), { output: 1e6 })).toBe(0.02);
  });

  test("a long context is dearer from the first token past the threshold", () => {
    const gemini = find("gemini-2.5-pro");
    expect(usd(gemini, { input: 200_000 })).toBe(0.25);
    expect(usd(gemini, { input: 200_000, cacheRead: 4 })).toBe(0.500001);
  });

  test("service tiers", () => {
    const cost = (serviceTier) => usd(find("gpt-5"), { output: 1e6 }, { serviceTier });
    expect(["auto", "flex", "PRIORITY", "batch"].map(cost)).toEqual([10, 5, 20, 5]);
  });

  test.each([
    ["gpt-5", "2025-09-01", "flex", 5],
    ["gpt-5", "2025-09-01", "priority", 20],
    ["gpt-5", "2025-09-01", "default", 10],
    ["gpt-4o", "2025-09-01", "priority", 17],
    ["o3", "2025-05-01", "flex", 20],
    ["claude-haiku-4-5", "2025-11-01", "batch", 2.5],
  ])(
    "%s on %s, before the catalogue lists its tiers, has the factor of %s",
    (model, day, serviceTier, cost) => {
      const price = find(model, "", Date.parse(day));
      expect(usd(price, { output: 1e6 }, { serviceTier })).toBeCloseTo(cost, 8);
      expect(price.worstRates(1000, { serviceTier }).output / 1000).toBeGreaterThanOrEqual(cost);
    },
  );

  test("dated and time-of-day prices, asked in any order", () => {
    const output = (model) => (time) => usd(find(model, "", Date.parse(time)), { output: 1e6 });
    expect(["2025-06-10", "2025-06-09T23:59Z", "2026-01-01", "no date"].map(output("o3"))).toEqual([
      8, 40, 8, 8,
    ]);
    const times = ["00:29", "00:30", "16:29", "16:30"].map((time) => `2025-08-01T${time}Z`);
    expect(times.map(output("deepseek-chat"))).toEqual([0.55, 1.1, 1.1, 0.55]);
  });

  test("details that cannot be true never lower a cost or break it", () => {
    const flash = find("gemini-2.5-flash");
    for (const count of [-5, Number.NaN]) {
      expect(
        usd(flash, { input: 1e6 }, { details: { input_audio_tokens: count, web_searches: count } }),
      ).toBe(0.3);
    }
    expect(usd(flash, { input: 1e6 }, { details: { input_audio_tokens: 1e12 } })).toBe(1);
  });

  test("a hold covers a cache write only if the request can cause one", () => {
    const input = (cacheWrite) => find("claude-haiku-4-5").worstRates(1000, { cacheWrite }).input;
    expect([undefined, "5m", "1h"].map(input)).toEqual([1000, 1250, 2000]);
  });
});

describe("the policy's models", () => {
  test("beat the catalogue, with cache rates that default to input", () => {
    const price = withModels({ "GPT-4o": { input: 1, output: 2, maxOutputTokens: 99 } });
    expect(price("gpt-4o")).toMatchObject({ match: "override", maxOutputTokens: 99, contextWindow: 128_000 });
    expect(usd(price("gpt-4o"), { cacheRead: 1e6, cacheWrite: 1e6, reasoning: 1e6 })).toBe(4);
    expect(price("openai/gpt-4o-2024-08-06").match).toBe("override");
    expect(price("gpt-4o-2024-05-13").match).toBe("exact");
  });

  test("an output limit alone keeps the catalogue's price", () => {
    const price = withModels({ "gpt-4.1": { maxOutputTokens: 32_768 } })("gpt-4.1");
    expect(price).toMatchObject({ match: "exact", maxOutputTokens: 32_768 });
  });

  test("an alias is held and priced at the dearest, through other aliases", () => {
    const price = withModels({
      wordy: { input: 1, output: 50 },
      smart: { as: ["gpt-4.1", "claude-sonnet-4-5"] },
      any: { as: ["smart", "wordy", "any"] },
      "gpt-5": { as: ["gpt-5", "gpt-5-mini"] },
    });
    expect(price("any").worstRates(1000, {})).toEqual({ input: 3000, output: 50_000, fixed: 0 });
    expect(usd(price("any"), { input: 1000 })).toBe(0.003);
    expect(usd(price("gpt-5"), { output: 1e6 })).toBe(10);
  });

  test("an alias has no price if a target has none, or if it has only itself", () => {
    const price = withModels({ mixed: { as: ["gpt-4.1", "mystery"] }, a: { as: ["b"] }, b: { as: ["a"] } });
    expect([price("mixed"), price("a")]).toEqual([undefined, undefined]);
  });
});

test.each([
  ["anthropic", "claude-opus-5", { serviceTier: "fast", regional: true }, 2.2],
  ["anthropic", "claude-opus-5", { serviceTier: "priority" }, 1],
  ["gcp.gemini", "gemini-2.5-pro", { serviceTier: "priority" }, 1.8],
  ["gcp.vertex_ai", "gemini-2.5-pro", { serviceTier: "flex", regional: true }, 0.5],
  ["gcp.vertex_ai", "claude-haiku-4-5", { regional: true }, 1.1],
  ["aws.bedrock", "amazon.nova-pro-v1:0", { serviceTier: "priority" }, 1.75],
  ["openai", "gpt-6-astra", { serviceTier: "ultrafast" }, 6],
  ["openai", "gpt-5.4", { serviceTier: "priority", regional: true }, 2.2],
  ["azure.ai.openai", "gpt-5.4", { serviceTier: "priority" }, 2],
  ["azure.ai.openai", "gpt-5.4", { serviceTier: "flex" }, 0.5],
  ["openai", "gpt-4.1", { regional: true }, 1],
])("at %s, %s with %j costs and is held at %s times its listed rates", (provider, model, terms, factor) => {
  const price = createPriceBook().find({ model, provider, at: Date.parse("2027-01-01") });
  const tokens = { input: 1000, cacheRead: 1000, cacheWrite: 0, output: 1000, reasoning: 0 };
  expect(price.cost({ tokens, ...terms }).total / price.cost({ tokens }).total).toBeCloseTo(factor);
  expect(price.worstRates(2000, terms).output / price.worstRates(2000, {}).output).toBeCloseTo(
    Math.max(1, factor),
  );
});
