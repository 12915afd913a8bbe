import { expect, test } from "vitest";
import { stepOf } from "../../../test/support/foreign-spans.ts";

const call =
  (provider, model) =>
  (usage, metadata, more = {}) => ({
    "ai.operationId": "ai.generateText.doGenerate",
    "ai.model.provider": provider,
    "ai.model.id": model,
    ...Object.fromEntries(Object.entries(usage).map(([name, count]) => [`ai.usage.${name}`, count])),
    "ai.response.providerMetadata": typeof metadata === "object" ? JSON.stringify(metadata) : metadata,
    ...more,
  });
const claude = call("anthropic.messages", "claude-sonnet-4-5");
const bedrock = call("amazon-bedrock", "global.anthropic.claude-sonnet-4-5-20250929-v1:0");
const gemini = call("google.generative-ai", "gemini-2.5-flash");
const gpt = call("openai.responses", "gpt-5");
const routed = call("openrouter.chat", "openai/gpt-5");

/** As version 5 counts a call that does not stream. */
const v5 = (promptTokens) => ({ promptTokens, completionTokens: 100 });
const streamed = (inputTokens, cachedInputTokens) => ({
  inputTokens,
  outputTokens: 100,
  totalTokens: inputTokens + 100,
  cachedInputTokens,
});
const anthropic = (input_tokens, more) => ({
  anthropic: { usage: { input_tokens, output_tokens: 100, ...more } },
});
const written = (cacheWriteInputTokens) => ({ bedrock: { usage: { cacheWriteInputTokens } } });
const prompt = (providerOptions) => ({
  "ai.prompt.messages": JSON.stringify([{ role: "system", content: "Help.", providerOptions }]),
});
const READ = { cache_read_input_tokens: 10_000 };

test.each([
  ["a cache write", claude(v5(4), { anthropic: { cacheCreationInputTokens: 20_000 } }), 0.076512],
  ["a cache read beside the input", claude(v5(12_000), anthropic(12_000, READ)), 0.0405],
  ["the same in a stream", claude(streamed(12_000, 10_000), anthropic(12_000, READ)), 0.0405],
  ["a cache read inside version 6's input", claude(streamed(12_000, 10_000), anthropic(2000, READ)), 0.0105],
  [
    "version 6's details alone",
    claude({ ...streamed(12_000, 10_000), "inputTokenDetails.noCacheTokens": 2000 }),
    0.0105,
  ],
  [
    "a write for an hour",
    claude(
      v5(1),
      anthropic(1, {
        cache_creation_input_tokens: 6050,
        cache_creation: { ephemeral_1h_input_tokens: 6050 },
      }),
    ),
    0.037803,
  ],
  [
    "web searches",
    claude(v5(1000), anthropic(1000, { server_tool_use: { web_search_requests: 3 } })),
    0.0345,
  ],
  ["Bedrock's cache write", bedrock(v5(1), written(6052)), 0.024198],
  ["Bedrock's cache read", bedrock(streamed(103, 6052), written(0)), 0.0036246],
  ["Bedrock with no cache point", bedrock(v5(1000), written(0), prompt()), 0.0045],
  [
    "Gemini's thoughts and cache",
    gemini(
      { promptTokens: 6114, completionTokens: 70 },
      {
        google: {
          usageMetadata: {
            promptTokenCount: 6114,
            cachedContentTokenCount: 6016,
            candidatesTokenCount: 70,
            thoughtsTokenCount: 30,
          },
        },
      },
    ),
    0.00045988,
  ],
  [
    "a service tier",
    call("azure.responses", "gpt-5")(v5(1000), { azure: { serviceTier: "flex" } }),
    0.001125,
  ],
  ["version 4's cached prompt", gpt(v5(6131), { openai: { cachedPromptTokens: 6016 } }), 0.00189575],
  ["OpenRouter's charge", routed(v5(1000), { openrouter: { usage: { cost: 0.5 } } }), 0.5],
  [
    "its fee on the caller's own key",
    routed(v5(1000), { openrouter: { usage: { cost: 0.05, costDetails: { upstreamInferenceCost: 1 } } } }),
    1.05,
  ],
  ["the gateway's charge", call("gateway", "openai/gpt-5")(v5(1000), { gateway: { cost: "0.25" } }), 0.25],
  [
    "metadata of no known shape",
    gpt(v5(1000), { openai: 7, google: { usageMetadata: "none" }, gateway: { cost: {} } }),
    0.00225,
  ],
])("%s is priced", (_what, attributes, usd) => {
  expect(stepOf(attributes)).toMatchObject({ usd, basis: "measured" });
});

test.each([
  ["OpenAI may have read its cache", gpt(v5(6131), { openai: { serviceTier: "default" } })],
  [
    "Bedrock may have",
    bedrock(v5(103), written(0), prompt({ bedrock: { cachePoint: { type: "default" } } })),
  ],
  ["the input may or may not include the cache", bedrock(streamed(12_000, 10_000), written(0))],
  ["the metadata was cut", claude(v5(4), '{"anthropic":{"usage":{"input_tok')],
])("the cost is an estimate when %s", (_why, attributes) => {
  expect(stepOf(attributes).basis).toBe("estimated");
});
