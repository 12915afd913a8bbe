import { expect, test } from "vitest";
import { createPriceBook, familyPriceNotice } from "./index.ts";

const book = createPriceBook();
const find = (model, provider) => book.find({ model, provider, at: Date.parse("2027-01-01") });

test.each([
  ["claude-opus-9-6", "anthropic", /^claude-opus-[5-8]/],
  ["claude-haiku-5-6", "anthropic", /^claude-haiku-[5-8]/],
  ["claude-opus-5-9-20270101", "anthropic", /^claude-opus-[5-8]/],
  ["claude-opus-5-9@20270101", "gcp.vertex_ai", /^claude-opus-[5-8]/],
  ["us.anthropic.claude-opus-5-9-v1:0", "aws.bedrock", /^regional\.anthropic\.claude-opus-[5-8]/],
  ["global.anthropic.claude-sonnet-9", "aws.bedrock", /^global\.anthropic\.claude-sonnet-[5-8]/],
  ["anthropic/claude-haiku-9.1", "openrouter", /claude-haiku-[5-8]/],
  ["gpt-9.2-sol-2027-06-01", "azure.ai.openai", /^gpt-(6\.|7|8).*-sol$/],
  ["gpt-9-mini", "openai", /^gpt-[\d.]+-mini$/],
  ["gpt-9", "", /^gpt-[\d.]+$/],
  ["o9-mini", "openai", /^o\d-mini$/],
  ["models/gemini-9-flash-preview-03-25", "gcp.gemini", /^gemini-[\d.]+-flash$/],
  ["grok-9", "x_ai", /^grok-(4\.[7-9]|[5-8])/],
])("%s at %s has the price of its family's newest model", (model, provider, newest) => {
  expect(find(model, provider)).toMatchObject({ match: "family", model: expect.stringMatching(newest) });
});

test.each([
  ["ft:gpt-9-sol:acme::7", "openai"],
  ["gpt-9-mini-2027-01-01.ft-0a1", "azure.ai.openai"],
  ["tunedModels/gemini-9-flash", "gcp.gemini"],
  ["gpt-9-sol", "ollama"],
  ["llama3.2", "openai"],
  ["gpt-9-unheard", "openai"],
  ["gpt", "openai"],
])("%s at %s has no family", (model, provider) => expect(find(model, provider)).toBeUndefined());

test("a family's price is held at twice its rates, and the notice gives them", () => {
  const price = find("claude-opus-9", "anthropic");
  const { input, output } = find(price.model, "anthropic").worstRates(1000, {});
  expect(price.worstRates(1000, {})).toEqual({ input: input * 2, output: output * 2, fixed: 0 });
  expect(familyPriceNotice("claude-opus-9", price)).toContain(
    `models: { "claude-opus-9": { input: ${input / 1000}, output: ${output / 1000},`,
  );
});

test.each([
  ["claude-opus-5-6", "anthropic", [4, 0.2, 5, 20]],
  ["claude-opus-5-6", "gcp.vertex_ai", [4, 0.2, 5, 20]],
  ["global.anthropic.claude-opus-5-6", "aws.bedrock", [4, 0.2, 5, 20]],
  ["anthropic/claude-sonnet-5.6", "openrouter", [2, 0.1, 2.5, 10]],
  ["claude-sonnet-5-6", "", [2, 0.1, 2.5, 10]],
])("%s at %s has its published rates, and counts once", (model, provider, rates) => {
  const price = find(model, provider);
  const cost = price.cost({
    tokens: { input: 1000, cacheRead: 1000, cacheWrite: 1000, output: 1000, reasoning: 0 },
  });
  expect(price).toMatchObject({ match: "exact", margin: 1 });
  expect([cost.input, cost.cacheRead, cost.cacheWrite, cost.output].map((nanos) => nanos / 1e6)).toEqual(
    rates,
  );
});
