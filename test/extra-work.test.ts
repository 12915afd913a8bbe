import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { register, withRun } from "../packages/instrumentation/index.ts";
import { greedy } from "./support/greedy.ts";

const apiKey = "scripted";
const messages = [{ role: "user", content: "Why? ".repeat(400) }];

/** A provider that bills all it may. `answer` gives a request's reply and its cost in millionths of a dollar. */
async function biller(answer) {
  const provider = { url: "", usd: 0, requests: [] };
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const [reply, cost] = answer(body);
    provider.requests.push(body);
    provider.usd += cost / 1e6;
    response.setHeader("content-type", "application/json").end(JSON.stringify(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(provider, { url: `http://127.0.0.1:${server.address().port}` });
}

const atOnce = (ask) => () => Promise.allSettled(Array.from({ length: 30 }, ask));

/** In turn and at once, a run uses a good part of its dollar and no more, and knows what it spent. */
async function expectHeldToADollar(provider, ask) {
  for (const agent of [greedy(ask), atOnce(ask)]) {
    provider.usd = 0;
    const { spent, reasons } = await withRun({ ceilings: { usd: 1 } }, agent);
    expect(provider.usd).toBeGreaterThan(0.4);
    expect(provider.usd).toBeLessThanOrEqual(1);
    expect(spent.usd).toBeCloseTo(provider.usd, 6);
    expect(reasons).not.toContain("overrun");
  }
}

beforeEach(() => register({}));

describe("Claude", () => {
  const RATES = { "claude-opus-5-5": [4, 20], "claude-opus-5": [5, 25], "claude-opus-4-8": [5, 25] };

  /** Each model but the last declines at the very end of its reply, which the next one reads. */
  function declining({ model, max_tokens, fallbacks = [], speed }) {
    const attempts = [{ model }, ...(fallbacks === "default" ? [{ model: "claude-opus-5" }] : fallbacks)];
    let [input_tokens, cost] = [900, 0];
    const iterations = attempts.map((attempt, index) => {
      const output_tokens = attempt.max_tokens ?? max_tokens;
      const type = index > 0 && index === attempts.length - 1 ? "fallback_message" : "message";
      const iteration = { type, model: attempt.model, input_tokens, output_tokens };
      cost += input_tokens * RATES[attempt.model][0] + output_tokens * RATES[attempt.model][1];
      input_tokens += output_tokens;
      return iteration;
    });
    // The workspace keeps every call in the US.
    const usage = { ...iterations.at(-1), iterations, speed, inference_geo: "us" };
    return [{ type: "message", model: usage.model, content: [], usage }, cost * 1.1 * (speed ? 2 : 1)];
  }
  const asker = ({ url }, body) => {
    const { beta } = new Anthropic({ baseURL: url, apiKey });
    return () => beta.messages.create({ model: "claude-opus-5-5", max_tokens: 4000, messages, ...body });
  };

  test.each([
    { fallbacks: "default" },
    { fallbacks: [{ model: "claude-opus-5", max_tokens: 12_000 }, { model: "claude-opus-4-8" }] },
    { speed: "fast" },
  ])("with %j is held for all that it may bill", async (body) => {
    const provider = await biller(declining);
    await expectHeldToADollar(provider, asker(provider, body));
    expect(Math.max(...provider.requests.map((sent) => sent.max_tokens))).toBe(4000);
  });

  test("goes out as written with a roomy budget, and not at all with a fallback that has no price", async () => {
    const provider = await biller(declining);
    const fallbacks = [{ model: "claude-opus-5", max_tokens: 12_000 }];
    await withRun({ ceilings: { usd: 100 } }, asker(provider, { fallbacks }));
    const { exceeded } = await withRun(
      { ceilings: { usd: 100 } },
      asker(provider, { fallbacks: [{ model: "x" }] }),
    );
    expect(exceeded).toBe("unpriced");
    expect(provider.requests).toEqual([{ model: "claude-opus-5-5", max_tokens: 4000, messages, fallbacks }]);
  });
});

describe("Chat Completions", () => {
  const completion = (model, usage) => ({ model, choices: [{ message: { content: "So." } }], usage });
  const asker = ({ url }, body) => {
    const openai = new OpenAI({ baseURL: `${url}/v1`, apiKey });
    return () => openai.chat.completions.create({ messages, max_tokens: 500, ...body });
  };

  test("holds for Grok's reasoning, which its cap leaves out", async () => {
    const provider = await biller(({ model, max_tokens: cap }) => [
      completion(model, { prompt_tokens: 900, completion_tokens: cap, total_tokens: 900 + cap + 15_000 }),
      900 * 2 + (cap + 15_000) * 6,
    ]);
    await expectHeldToADollar(provider, asker(provider, { model: "grok-4.7" }));
  });

  test("holds for the dearest model that a gateway may turn to", async () => {
    const provider = await biller(({ max_tokens: cap }) => [
      completion("openai/gpt-4o", { prompt_tokens: 900, completion_tokens: cap }),
      900 * 2.5 + cap * 10,
    ]);
    const body = { model: "openai/gpt-4o-mini", models: ["openai/gpt-4o"], max_tokens: 8000 };
    await expectHeldToADollar(provider, asker(provider, body));
  });
});

describe("a Gemini reply that goes on over many requests", () => {
  const HOP = 32_768;

  /** The token says how much is written. The cap counts over all the requests. */
  function continuing({ continuationToken: before = "0", generationConfig: { maxOutputTokens: cap } }) {
    const [promptTokenCount, written] = [10 + Number(before), Math.min(HOP, cap - before)];
    const sum = Number(before) + written;
    const end =
      sum < cap
        ? { finishReason: "CONTINUATION", continuationToken: `${sum}` }
        : { finishReason: "MAX_TOKENS" };
    const candidates = [{ content: { role: "model", parts: [{ text: "So." }] }, ...end }];
    const usageMetadata = { promptTokenCount, candidatesTokenCount: written };
    return [{ candidates, usageMetadata }, promptTokenCount * 20 + written * 4];
  }
  const asker = ({ url }) => {
    const { models } = new GoogleGenAI({ apiKey, vertexai: false, httpOptions: { baseUrl: url } });
    return () =>
      models.generateContent({
        model: "gemini-4-argon",
        contents: "Go",
        config: { maxOutputTokens: 20 * HOP },
      });
  };
  // Input is the dearer here, so that what each request reads again decides.
  const models = { "gemini-4-argon": { input: 20, output: 4 } };

  test("is held for all that each request reads again", async () => {
    register({ models });
    const provider = await biller(continuing);
    const { spent, reasons } = await withRun({ ceilings: { usd: 20 } }, asker(provider));
    expect(provider.requests).toHaveLength(8);
    expect(provider.usd).toBeLessThanOrEqual(20);
    expect(spent.usd).toBeCloseTo(provider.usd, 6);
    expect(reasons).not.toContain("overrun");
  });

  test("is one run with no code change", async () => {
    register({ models, defaults: { ceilings: { usd: 20 } } });
    const provider = await biller(continuing);
    await expect(asker(provider)()).rejects.toMatchObject({ exceeded: "usd" });
    expect(provider.requests).toHaveLength(8);
  });
});

test("a picture that a hosted tool draws is held and booked", async () => {
  const output = [{ type: "image_generation_call", quality: "high", size: "1536x1024" }];
  const provider = await biller(({ model }) => [
    { model, output, usage: { input_tokens: 100, output_tokens: 100 } },
    100 * 0.4 + 100 * 1.6 + 6240 * 40,
  ]);
  const { responses } = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey });
  const tools = [{ type: "image_generation" }];
  await expectHeldToADollar(provider, () =>
    responses.create({ model: "gpt-4.1-mini", input: "Draw", tools }),
  );
});

describe("a POST that reads like a model call", () => {
  const post = async (path, body) => {
    const provider = await biller(() => [{ usage: { input_tokens: 1, output_tokens: 1 } }, 0]);
    const send = () => fetch(provider.url + path, { method: "POST", body: JSON.stringify(body) });
    const { status, trajectory } = await withRun({ ceilings: { usd: 1 } }, send);
    return { status, steps: trajectory.length, sent: provider.requests };
  };

  test.each([
    ["/surveys/1/responses", { rating: 2, comment: "Too slow" }],
    ["/v1/interactions", { agent: "support", input: "Hello" }],
  ])("to %s goes out untouched", async (path, body) => {
    expect(await post(path, body)).toEqual({ status: "ok", steps: 0, sent: [body] });
  });

  test.each([
    ["/proxy/responses", { model: "gpt-4.1", input: "Hello" }],
    ["/proxy/responses", { model: "my-finetune", input: "Hello", max_output_tokens: 99 }],
    ["/gateway/responses", { model: "prod-smart", input: "Hello" }],
    ["/v1/responses", { model: "my-finetune", input: "Hello" }],
    ["/chat/completions", { model: "my-finetune", messages }],
  ])("to %s with %j is taken for a model call", async (path, body) => {
    expect(await post(path, body)).toMatchObject({ steps: 1 });
  });
});
