import { BedrockRuntimeClient, ConverseCommand } from "@aws-sdk/client-bedrock-runtime";
import { AzureOpenAI } from "openai";
import { beforeEach, expect, test } from "vitest";
import { register, withRun } from "../packages/instrumentation/index.ts";
import { loops } from "./support/loops.ts";
import { testProvider } from "./support/provider.ts";

// Under a ceiling, through the real SDKs: no change of ours is rejected, and the ceiling holds.

const messages = [{ role: "user", content: "Why?" }];
const writesAll = () => ({ outputTokens: "max" });
const azure = (provider) =>
  new AzureOpenAI({
    baseURL: `${provider.url}/openai`,
    apiKey: "scripted",
    apiVersion: "2025-04-01-preview",
    maxRetries: 0,
  });

beforeEach(() => register({}));

test("Mistral on Azure is capped, and streams, at the first attempt", async () => {
  const provider = await testProvider(writesAll);
  const ask = () => azure(provider).chat.completions.stream({ model: "mistral-large-2411", messages }).done();
  const { spent } = await withRun({ ceilings: { usd: 0.02 } }, ask);
  expect(spent.usd).toBeCloseTo(provider.bill().usd, 9);
  expect(provider.bill()).toMatchObject({ requests: 1, rejected: 0 });
  expect(provider.bill().usd).toBeLessThanOrEqual(0.02);
});

test("a call that fits is not given a cap that Azure's quota would count", async () => {
  const provider = await testProvider(undefined, { tokensPerMinute: 100_000 });
  const ask = (more) => azure(provider).chat.completions.create({ model: "gpt-5", messages, ...more });
  await expect(ask({ max_completion_tokens: 128_000 })).rejects.toMatchObject({ status: 429 });
  expect(await withRun({ ceilings: { usd: 2 } }, () => ask({}))).toMatchObject({ status: "ok" });
  expect(provider.requests.at(-1)).toMatchObject({ status: 200, cap: undefined });
});

test.each([
  [5, "high"],
  [0.05, "medium"],
])("Nova 2 at high effort, under $%d, reasons at %s effort", async (usd, maxReasoningEffort) => {
  const provider = await testProvider(writesAll);
  const credentials = { accessKeyId: "scripted", secretAccessKey: "scripted" };
  const client = new BedrockRuntimeClient({
    endpoint: provider.bedrockUrl,
    region: "us-east-1",
    defaultsMode: "standard",
    credentials,
  });
  const command = new ConverseCommand({
    modelId: "global.amazon.nova-2-lite-v1:0",
    messages: [{ role: "user", content: [{ text: "Why?" }] }],
    additionalModelRequestFields: { reasoningConfig: { type: "enabled", maxReasoningEffort: "high" } },
  });
  await withRun({ ceilings: { usd } }, () => client.send(command));
  expect(provider.requests).toMatchObject([
    { status: 200, body: { additionalModelRequestFields: { reasoningConfig: { maxReasoningEffort } } } },
  ]);
  expect(provider.bill().usd).toBeLessThanOrEqual(usd);
});

test.each(["openai/gpt-oss-120b", "mistral-large-2411"])(
  "a loop on %s that never finishes ends in an answer",
  async (model) => {
    const provider = await testProvider(({ turn }) => ({
      toolCalls: [{ name: "search", arguments: { turn } }],
    }));
    const loop = () => loops.openai(provider, { search: () => "Found." }, { model, max_tokens: 500 });
    expect(await withRun({ ceilings: { toolCalls: 3 } }, loop)).toMatchObject({ value: "Done." });
    expect(provider.bill().rejected).toBe(0);
  },
);
