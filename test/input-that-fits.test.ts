import Anthropic from "@anthropic-ai/sdk";
import OpenAI, { AzureOpenAI } from "openai";
import { beforeEach, expect, test } from "vitest";
import { register, withRun } from "../packages/instrumentation/index.ts";
import { alwaysCalls, loops } from "./support/loops.ts";
import { testProvider } from "./support/provider.ts";

// These hosts count no input, so each call is admitted on our own estimate.

const apiKey = "scripted";
const ask = (provider, content, more = {}) =>
  new OpenAI({ apiKey, baseURL: `${provider.url}/v1` }).chat.completions.create({
    model: "gpt-4o",
    max_tokens: 200,
    messages: [{ role: "user", content }],
    ...more,
  });
const pictures = (detail) =>
  Array.from({ length: 250 }, (_, n) => ({
    type: "image_url",
    image_url: { url: `https://example.com/${n}.png`, detail },
  }));

beforeEach(() => register({}));

test("250 pictures at low detail fit in a tenth of a dollar, and at high detail are refused", async () => {
  const provider = await testProvider(undefined, { count: false });
  const under = (detail) => withRun({ ceilings: { usd: 0.1 } }, () => ask(provider, pictures(detail)));
  expect(await under("low")).toMatchObject({ status: "ok", spent: { usd: expect.closeTo(0.053, 3) } });
  expect(await under("high")).toMatchObject({ status: "exhausted", spent: { usd: 0 } });
});

test("50,000 tokens of Hindi fit in twice their cost, and not in less than it", async () => {
  // The sentence is 23 tokens in o200k_base.
  const text = "समिति महीने के पहले दिन बैठक करेगी और देखेगी कि पिछले साल के बजट में क्या बदला है। ".repeat(2174);
  const provider = await testProvider(() => ({ inputTokens: 50_000 }), { count: false });
  const under = (usd) => withRun({ ceilings: { usd } }, () => ask(provider, text));
  expect(await under(0.25)).toMatchObject({ status: "ok" });
  expect(await under(0.12)).toMatchObject({ status: "exhausted", spent: { usd: 0 } });
});

test("a loop that has lost an optional tool takes as many turns as one that never had it", async () => {
  register({ tools: { crawl: { optional: true } }, defaults: { ladder: { dropTools: "10%" } } });
  const sentence = "Talousarviokokouksessa käsiteltiin ensi vuoden hankintoja. ";
  const turnsWith = async (tools) => {
    // It has no prompt cache, for the sake of which the tool would stay in the request.
    const provider = await testProvider(alwaysCalls(["search"], { inputTokens: 40_000 }), { count: false });
    const body = { prompt: sentence.repeat(2000), max_tokens: 200 };
    const result = await withRun({ ceilings: { usd: 1.55 } }, () => loops.openai(provider, tools, body));
    expect(result.value).toBe("My answer.");
    expect(result.reasons).not.toContain("overrun");
    return provider.bill().requests;
  };
  const search = () => "Found.";
  expect(await turnsWith({ search, crawl: search })).toBe(await turnsWith({ search }));
});

test.each([
  [0.27, "exhausted"],
  [0.5, "ok"],
])("under $%d, a call that moves to a model with a denser tokenizer is %s", async (usd, status) => {
  register({ defaults: { kinds: { generation: { model: "claude-sonnet-5-5" } } } });
  // Claude 4.5 counts this prompt as 100,000 tokens, and later versions as up to 1.35 times as many.
  const script = () => ({ inputTokens: 135_000, outputTokens: "max" });
  const provider = await testProvider(script, { count: false });
  const content = "The committee will meet on the first day of the month. ".repeat(7273);
  const body = { model: "claude-opus-4-5", max_tokens: 4096, messages: [{ role: "user", content }] };
  const client = new Anthropic({ apiKey, baseURL: provider.url });
  const result = await withRun({ ceilings: { usd } }, () => client.messages.create(body));
  expect(provider.bill().usd).toBeLessThanOrEqual(usd);
  expect(result.status).toBe(status);
});

test("a 400 KB token that resumes Claude's turn is not held as text", async () => {
  const provider = await testProvider(undefined, { count: false });
  const resumption = { type: "enabled", token: "Zq8x".repeat(100_000) };
  const body = {
    model: "claude-sonnet-5-5",
    max_tokens: 2000,
    messages: [{ role: "user", content: "Go on." }],
    resumption,
  };
  const client = new Anthropic({ apiKey, baseURL: provider.url });
  expect(await withRun({ ceilings: { usd: 0.1 } }, () => client.beta.messages.create(body))).toMatchObject({
    status: "ok",
  });
});

test.each([
  [{ service_tier: "priority" }, {}, 0.035],
  [{ service_tier: "flex" }, {}, 0.00875],
  [{}, { "x-ms-service-tier": "priority" }, 0.035],
  [{}, {}, 0.0175],
])("gpt-5.4 on Azure with %j and the headers %j costs $%d", async (tier, headers, usd) => {
  const provider = await testProvider(() => ({ inputTokens: 1000, outputTokens: 1000 }));
  const client = new AzureOpenAI({ apiKey, baseURL: `${provider.url}/openai`, apiVersion: "2025-12-01" });
  const body = { model: "gpt-5.4", messages: [{ role: "user", content: "Why? ".repeat(900) }], ...tier };
  const { spent } = await withRun({}, () => client.chat.completions.create(body, { headers }));
  expect([spent.usd, provider.bill().usd]).toEqual([usd, usd]);
});
