import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import {
  BedrockRuntimeClient,
  ConverseCommand,
  ConverseStreamCommand,
} from "@aws-sdk/client-bedrock-runtime";
import { GoogleGenAI } from "@google/genai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import OpenAI from "openai";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { startProvider } from "../examples/scripted-provider/index.mjs";
import { testProvider } from "./support/provider.ts";

// Every budget test is judged by this provider's bill, so the provider is checked against the real SDKs.

async function connect(script?) {
  const provider = await testProvider(script);
  const client = { apiKey: "scripted", maxRetries: 0 };
  const baseURL = `${provider.url}/v1`;
  return {
    provider,
    openai: new OpenAI({ ...client, baseURL }),
    anthropic: new Anthropic({ ...client, baseURL: provider.url }),
    google: new GoogleGenAI({ apiKey: "scripted", vertexai: false, httpOptions: { baseUrl: provider.url } }),
    bedrock: new BedrockRuntimeClient({
      endpoint: provider.bedrockUrl,
      region: "us-east-1",
      defaultsMode: "standard",
      credentials: { accessKeyId: "scripted", secretAccessKey: "scripted" },
      maxAttempts: 1,
    }),
    models: {
      chat: createOpenAI({ ...client, baseURL }).chat("gpt-4.1"),
      responses: createOpenAI({ ...client, baseURL }).responses("gpt-5"),
      anthropic: createAnthropic({ ...client, baseURL })("claude-sonnet-4-5"),
    },
  };
}

async function collect(stream) {
  const items = [];
  for await (const item of stream) items.push(item);
  return items;
}

test.each([400, 422])("a strict host answers %i to a member that it does not know", async (status) => {
  const provider = await startProvider({ rejects: { stream_options: status } });
  onTestFinished(provider.close);
  const { completions } = new OpenAI({ apiKey: "scripted", baseURL: `${provider.url}/v1` }).chat;
  const body = { model: "gpt-4.1", messages: [{ role: "user", content: "Hi" }], stream: true };
  const asking = completions.create({ ...body, stream_options: { include_usage: true } });
  await expect(asking).rejects.toMatchObject({ status });
  expect(await collect(await completions.create(body))).not.toEqual([]);
  expect(provider.bill()).toMatchObject({ requests: 2, rejected: 1 });
});

const search = { name: "search", arguments: { query: "tides" } };
const searchesTwice = ({ turn }) =>
  turn < 2 ? { text: "Looking.", toolCalls: [search, search], reasoningTokens: 9 } : "High at noon.";
const messages = [{ role: "user", content: "When is high tide?" }];
const gpt = { model: "gpt-4.1", messages };
const claude = { model: "claude-sonnet-4-5", max_tokens: 2000, messages };
const gptTools = [{ type: "function", function: { name: "search" } }];
const claudeTools = [{ name: "search", input_schema: { type: "object" } }];
const nova = { modelId: "amazon.nova-pro-v1:0", messages: [{ role: "user", content: [{ text: "Tides?" }] }] };

describe("real clients", () => {
  test.for(["chat", "responses", "anthropic"])("run a tool loop on %s, plain and streamed", async (api) => {
    const { provider, models } = await connect(searchesTwice);
    const tools = { search: tool({ inputSchema: z.object({ query: z.string() }), execute: () => "Noon." }) };
    for (const run of [generateText, streamText]) {
      provider.reset();
      const result = await run({ model: models[api], prompt: "Tides?", tools, stopWhen: stepCountIs(5) });
      expect(await result.text).toBe("High at noon.");
      const { requests, tokens } = provider.bill();
      expect(requests).toBe(3);
      expect(await result.totalUsage).toMatchObject({
        inputTokens: tokens.input,
        outputTokens: tokens.output + tokens.reasoning,
      });
    }
  });

  test("continue a stored response and pay for its history", async () => {
    const { openai } = await connect(({ turn }) => `Turn ${turn}.`);
    const first = await openai.responses.create({ model: "gpt-4.1", input: "word ".repeat(400) });
    const next = { model: "gpt-4.1", input: "More.", previous_response_id: first.id };
    const second = await openai.responses.stream(next).finalResponse();
    expect(second.output[0].content[0].text).toBe("Turn 1.");
    expect(second.usage.input_tokens).toBe(504);
  });

  test("pay for an embedding's input only", async () => {
    const { provider, openai } = await connect();
    const reply = await openai.embeddings.create({
      model: "text-embedding-3-small",
      input: ["tide", "moon"],
    });
    expect(reply.data.map((item) => item.embedding.length)).toEqual([8, 8]);
    expect(provider.bill().tokens).toMatchObject({ input: 2, output: 0 });
  });

  test("call Gemini", async () => {
    const { google } = await connect(searchesTwice);
    const config = { tools: [{ functionDeclarations: [{ name: "search" }] }] };
    const request = { model: "gemini-2.5-flash", contents: "Tides?", config };
    const plain = await google.models.generateContent(request);
    const last = (await collect(await google.models.generateContentStream(request))).at(-1);
    expect(plain.functionCalls[0]).toEqual({ name: "search", args: search.arguments });
    expect(plain.usageMetadata.thoughtsTokenCount).toBe(9);
    expect([last.functionCalls, last.usageMetadata]).toEqual([plain.functionCalls, plain.usageMetadata]);
  });

  test("call Bedrock over HTTP/2", async () => {
    const { bedrock } = await connect((request) =>
      request.index < 2 ? searchesTwice(request) : { status: 429 },
    );
    const request = {
      ...nova,
      toolConfig: { tools: [{ toolSpec: { name: "search", inputSchema: { json: {} } } }] },
    };
    const plain = await bedrock.send(new ConverseCommand(request));
    const events = await collect((await bedrock.send(new ConverseStreamCommand(request))).stream);
    expect(plain.output.message.content[1].toolUse.input).toEqual(search.arguments);
    expect(events.map((event) => event.contentBlockDelta?.delta.text ?? "").join("")).toBe("Looking.");
    expect(events.at(-1).metadata.usage).toEqual(plain.usage);
    await expect(bedrock.send(new ConverseCommand(nova))).rejects.toMatchObject({
      name: "ThrottlingException",
    });
  });
});

describe("the model", () => {
  test("writes up to the cap, or else to its own limit", async () => {
    const { provider, openai } = await connect(() => ({ outputTokens: "max", inputTokens: 1000 }));
    const capped = await openai.chat.completions.create({ ...gpt, max_tokens: 100, n: 2 });
    await openai.chat.completions.create(gpt);
    expect(capped.choices.map((choice) => choice.finish_reason)).toEqual(["length", "length"]);
    expect(provider.requests.map((request) => request.usd)).toEqual([0.0036, 0.264144]);
  });

  test("obeys the tool choice", async () => {
    const { provider, openai } = await connect(searchesTwice);
    for (const choice of [{}, { parallel_tool_calls: false }, { tool_choice: "none" }]) {
      await openai.chat.completions.create({ ...gpt, tools: gptTools, ...choice });
    }
    expect(provider.requests.map((request) => request.toolCalls.length)).toEqual([2, 1, 0]);
  });

  test("streams chat usage only on request", async () => {
    const { openai } = await connect();
    const usages = async (options?) => {
      const chunks = await collect(
        await openai.chat.completions.create({ ...gpt, stream: true, ...options }),
      );
      return chunks.filter((chunk) => chunk.usage).length;
    };
    expect([await usages(), await usages({ stream_options: { include_usage: true } })]).toEqual([0, 1]);
  });
});

describe("the bill", () => {
  test("follows Anthropic's cache, which a change of tool choice or tools invalidates", async () => {
    const { provider, anthropic } = await connect();
    const cached = [{ type: "text", text: "tide".repeat(2000), cache_control: { type: "ephemeral" } }];
    const request = {
      ...claude,
      tools: claudeTools,
      system: cached,
      messages: [{ role: "user", content: cached }],
    };
    const otherTools = [{ ...claudeTools[0], name: "lookup" }];
    for (const change of [{}, {}, { tool_choice: { type: "none" } }, { tools: otherTools }]) {
      await anthropic.messages.create({ ...request, ...change });
    }
    expect(provider.requests.map(({ tokens }) => [tokens.cacheRead, tokens.cacheWrite])).toEqual([
      [0, 4013],
      [4013, 0],
      [2013, 2000],
      [0, 4013],
    ]);
  });

  test("follows OpenAI's cache, in steps of 128 tokens", async () => {
    const { provider, openai } = await connect();
    const request = { ...gpt, messages: [{ role: "system", content: "tide".repeat(2000) }, ...messages] };
    await openai.chat.completions.create(request);
    await openai.chat.completions.create(request);
    expect(provider.requests.map(({ tokens }) => tokens.cacheRead)).toEqual([0, 1920]);
  });

  test("charges in full for abandoned and lost replies, and nothing for errors", async () => {
    const actions = [{ hang: "midway" }, { drop: "midway" }, { drop: true }, { status: 500 }];
    const { provider, openai } = await connect(({ index }) => ({
      inputTokens: 0,
      outputTokens: 2500,
      ...actions[index],
    }));
    for await (const _ of await openai.chat.completions.create({ ...gpt, stream: true })) break;
    for (const _ of actions.slice(1)) await expect(openai.chat.completions.create(gpt)).rejects.toThrow();
    expect(provider.bill()).toMatchObject({ usd: 0.06, requests: 4, rejected: 0 });
  });

  test("shows how many calls were in flight at once", async () => {
    let release;
    const allArrived = new Promise((resolve) => {
      release = resolve;
    });
    const { provider, openai } = await connect(({ index }) => (index === 4 ? release() : allArrived));
    await Promise.all(Array.from({ length: 5 }, () => openai.chat.completions.create(gpt)));
    expect(provider.bill().peakConcurrency).toBe(5);
  });
});

const thinking = (budget) => ({ thinking: { type: "enabled", budget_tokens: budget } });

test.for([
  [gpt, { max_tokens: 40_000 }, "at most 32768"],
  [gpt, { model: "o3", max_tokens: 100 }, "max_completion_tokens"],
  [gpt, { tool_choice: "none" }, "only allowed when 'tools'"],
  [gpt, { stream_options: { include_usage: true } }, "only allowed when 'stream'"],
  [gpt, { messages: [...messages, { role: "tool", tool_call_id: "a", content: "" }] }, "no such call"],
  [claude, thinking(2000), "greater than"],
  [claude, thinking(1000), "at least 1024"],
  [claude, { ...thinking(1024), tools: claudeTools, tool_choice: { type: "any" } }, "forces tool use"],
])("rejects an invalid request (%#)", async ([base, change, message]) => {
  const { provider, openai, anthropic } = await connect();
  const api = base === gpt ? openai.chat.completions : anthropic.messages;
  const rejection = { status: 400, message: expect.stringContaining(message) };
  await expect(api.create({ ...base, ...change })).rejects.toMatchObject(rejection);
  expect(provider.bill()).toMatchObject({ usd: 0, rejected: 1 });
});
