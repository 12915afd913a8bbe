import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { register, withRun } from "../packages/instrumentation/index.ts";
import { alwaysCalls, loops } from "./support/loops.ts";
import { testProvider } from "./support/provider.ts";

beforeEach(() => register({}));

const apiKey = "scripted";
const under = (ceilings, work) =>
  withRun({ taskClass: expect.getState().currentTestName.slice(-100), ceilings }, work);

/** The provider counts a token for four characters of this code, and the estimate is half as much again. */
const code = (tokens) => "if (row[i] !== null) { sum += f(row[i], 0x1f); }\n".repeat((tokens * 4) / 49);
const cached = (tokens, more = {}) => ({
  prompt: code(tokens),
  cache_control: { type: "ephemeral" },
  ...more,
});
const search = () => code(500);
const calls = (count) => Array.from({ length: count }, (_, n) => ({ name: "search", arguments: { n } }));

const rewrites = ({ requests }) => requests.slice(1).filter(({ tokens }) => tokens.cacheRead === 0);
const ordinaryUsd = (provider) =>
  provider.bill((request) => !request.toldToAnswer && !rewrites(provider).includes(request)).usd;

describe("a cached Claude agent", () => {
  test("of 12 turns on 100k tokens is untouched under $1.49", async () => {
    const provider = await testProvider(({ turn }) => ({
      outputTokens: 500,
      toolCalls: calls(turn < 11 ? 1 : 0),
    }));
    const { status } = await under({ usd: 1.49 }, () =>
      loops.anthropic(provider, { search }, cached(100_000)),
    );
    expect([status, provider.requests.length]).toEqual(["ok", 12]);
    expect(provider.bill().usd).toBeCloseTo(0.85, 1);
  });

  describe.each([false, true])("that never finishes (stream: %s)", (stream) => {
    test.each([
      ["obeys words, and keeps its cache", false, 0],
      ["calls a tool all the same, and is made to answer", true, 1],
    ])("%s", async (_how, ignoresWords, changes) => {
      const provider = await testProvider(alwaysCalls(["search"], { outputTokens: 700, ignoresWords }));
      const tool = vi.fn(search);
      const result = await under({ usd: 5 }, () =>
        loops.anthropic(provider, { search: tool }, cached(100_000, { stream })),
      );
      expect(result).toMatchObject({
        status: "degraded",
        reasons: ["final_answer"],
        value: expect.any(String),
      });
      expect(result.spent).toMatchObject({
        usd: expect.closeTo(provider.bill().usd, 8),
        toolCalls: tool.mock.calls.length,
      });
      expect(tool).toHaveBeenCalledTimes(provider.bill(({ toldToAnswer }) => !toldToAnswer).requests);
      expect(rewrites(provider)).toHaveLength(changes);
      expect(ordinaryUsd(provider)).toBeGreaterThan(4);
      expect(provider.bill().usd).toBeLessThanOrEqual(5);
    });
  });

  test.each([20_000, 120_000])(
    "with thinking and %d tokens changes its settings at most once",
    async (tokens) => {
      const provider = await testProvider(
        alwaysCalls(["search"], { outputTokens: 900, reasoningTokens: 500 }),
      );
      const body = cached(tokens, {
        stream: true,
        max_tokens: 32_000,
        thinking: { type: "enabled", budget_tokens: 31_999 },
      });
      const result = await under({ usd: 5 }, () =>
        loops.anthropic(provider, { search: () => code(200) }, body),
      );
      expect([result.status, provider.bill().rejected]).toEqual(["degraded", 0]);
      expect(rewrites(provider).length).toBeLessThanOrEqual(1);
      expect(ordinaryUsd(provider)).toBeGreaterThan(4);
      expect(provider.bill().usd).toBeLessThanOrEqual(5);
    },
  );

  test("keeps its cache for five turns under ten tool calls", async () => {
    const provider = await testProvider(({ turn }) => ({ toolCalls: calls([3, 3, 3, 1, 0][turn]) }));
    const { value } = await under({ toolCalls: 10 }, () =>
      loops.anthropic(provider, { search }, cached(20_000)),
    );
    expect([value, provider.requests.length, rewrites(provider)]).toEqual(["Done.", 5, []]);
  });

  test.each([false, true])("never runs an eleventh tool, and still answers (stream: %s)", async (stream) => {
    const provider = await testProvider(({ toolsOff }) =>
      toolsOff ? "My answer." : { toolCalls: calls(4), ignoresWords: true },
    );
    const tool = vi.fn(search);
    const { value } = await under({ toolCalls: 10 }, () =>
      loops.anthropic(provider, { search: tool }, cached(20_000, { stream })),
    );
    expect([value, tool.mock.calls.length]).toEqual(["My answer.", 10]);
  });

  test.each([
    [
      "only its system prompt is cached",
      () => [{ type: "text", text: code(3000), cache_control: { type: "ephemeral" } }],
      undefined,
    ],
    ["its prompt changes on every turn", (turn) => `It is turn ${turn}.`, { type: "ephemeral" }],
  ])("ends in an answer when %s", async (_when, systemAt, cache_control) => {
    const provider = await testProvider(alwaysCalls(["search"], { outputTokens: 300 }));
    const client = new Anthropic({ baseURL: provider.url, apiKey });
    const tools = [{ name: "search", input_schema: { type: "object" } }];
    for (const usd of [0.8, 0.85, 0.9, 0.95]) {
      const { status } = await under({ usd }, async () => {
        const messages = [{ role: "user", content: `${usd} ${code(40_000)}` }];
        for (let turn = 0; ; turn++) {
          const request = { model: "claude-sonnet-4-5", max_tokens: 2000, messages, tools, cache_control };
          const { content } = await client.messages.create({ ...request, system: systemAt(turn) });
          const use = content.find(({ type }) => type === "tool_use");
          if (!use) return;
          const result = { type: "tool_result", tool_use_id: use.id, content: search() };
          messages.push({ role: "assistant", content }, { role: "user", content: [result] });
        }
      });
      expect([status, provider.requests.at(-1).cut]).toEqual(["degraded", false]);
    }
  });

  test("stays within its ceiling when its cache is missed near the end", async () => {
    for (const missAt of [8, 10, 12, 14]) {
      const provider = await testProvider((request) => ({
        ...alwaysCalls(["search"], { outputTokens: 500 })(request),
        ...(request.turn >= missAt && { cachedTokens: 0 }),
      }));
      await under({ usd: 1.49 }, () => loops.anthropic(provider, { search }, cached(100_000)));
      expect(provider.bill().usd).toSatisfy((usd) => usd > 1 && usd <= 1.49);
    }
  });
});

describe("the provider is asked to count", () => {
  const long = {
    model: "claude-sonnet-4-5",
    max_tokens: 1000,
    messages: [{ role: "user", content: code(50_000) }],
  };
  const ask = ({ url }) => new Anthropic({ baseURL: url, apiKey }).messages.create(long);

  test("where the estimate would refuse a call that fits", async () => {
    const provider = await testProvider();
    expect((await under({ usd: 0.18 }, () => ask(provider))).status).toBe("ok");
    expect((await under({ usd: 0.14 }, () => ask(provider))).status).toBe("exhausted");
    expect([provider.counts.length, provider.requests.length]).toEqual([2, 1]);
  });

  test("nothing under a roomy ceiling, or in shadow mode", async () => {
    const provider = await testProvider();
    await under({ usd: 2 }, () => ask(provider));
    register({ mode: "shadow" });
    await under({ usd: 0.18 }, () => ask(provider));
    expect([provider.counts.length, provider.requests.length]).toEqual([0, 2]);
  });

  test.each([{ status: 404 }, { hang: true }])(
    "only once if it answers %j, and the estimate stands",
    async (action) => {
      const provider = await testProvider(undefined, { count: () => action });
      for (const _ of [1, 2])
        expect((await under({ usd: 0.18 }, () => ask(provider))).status).toBe("exhausted");
      expect([provider.counts.length, provider.requests.length]).toEqual([1, 0]);
    },
  );

  test.each([
    [401, long.model],
    [529, long.model],
    [404, "claude-sonnet-5-5"],
  ])("again after a %i for %s, which says nothing of the next call", async (status, model) => {
    const failures = [{ status }];
    const provider = await testProvider(undefined, { count: () => failures.pop() });
    const anthropic = new Anthropic({ baseURL: provider.url, apiKey });
    await under({ usd: 0.18 }, () => anthropic.messages.create({ ...long, model }));
    expect((await under({ usd: 0.18 }, () => ask(provider))).status).toBe("ok");
    expect([provider.counts.length, provider.requests.length]).toEqual([2, 1]);
  });
});

test("100 reasoning runs at once under one limit all get their whole reply", async () => {
  register({ limits: [{ per: "tenant", usd: 20, window: "1d" }], pool: "memory" });
  const provider = await testProvider(() => ({ outputTokens: 12_000, reasoningTokens: 11_000, delayMs: 30 }));
  const openai = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey });
  const ask = (n) => openai.responses.create({ model: "gpt-5", input: `Question ${n}` });
  const results = await Promise.all(
    Array.from({ length: 100 }, (_, n) => withRun({ tenant: "crowd" }, () => ask(n))),
  );
  expect(new Set(results.map(({ status }) => status))).toEqual(new Set(["ok"]));
  expect(provider.bill().tokens).toMatchObject({ reasoning: 1_100_000, output: 100_000 });
});

describe.each([
  ["counts it", {}],
  ["cannot count", { count: false }],
])("a burst with unseen input, at a provider that %s", (_counts, options) => {
  const stored = { resp_other: 300_000, file_long: 100_000, "https://example.com/long.pdf": 140_000 };
  const byId = [{ role: "user", content: [{ type: "input_file", file_id: "file_long" }] }];
  const byUrl = [
    {
      role: "user",
      content: [{ type: "document", source: { type: "url", url: "https://example.com/long.pdf" } }],
    },
  ];

  test.each([
    ["forks of another process's history", 30, { input: "Go on.", previous_response_id: "resp_other" }],
    ["documents by id", 20, { input: byId }],
    ["PDFs by URL", 12, { messages: byUrl }],
  ])("of %s uses most of two dollars and no more", async (_what, count, body) => {
    const provider = await testProvider(() => ({ outputTokens: 300, cachedTokens: 0, delayMs: 10 }), {
      stored,
      ...options,
    });
    const ask = () =>
      body.messages
        ? new Anthropic({ baseURL: provider.url, apiKey }).messages.create({
            model: "claude-sonnet-4-5",
            max_tokens: 1000,
            ...body,
          })
        : new OpenAI({ baseURL: `${provider.url}/v1`, apiKey }).responses.create({ model: "gpt-5", ...body });
    await under({ usd: 2 }, () => Promise.allSettled(Array.from({ length: count }, ask)));
    expect(provider.bill()).toMatchObject({
      rejected: 0,
      usd: expect.toSatisfy((usd) => usd > 1.5 && usd <= 2),
    });
  });
});

test("a long stored history is not held against a call that names none", async () => {
  const provider = await testProvider(undefined, { stored: { resp_other: 300_000 }, count: false });
  const { responses } = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey });
  const { status } = await under({ usd: 0.5 }, async () => {
    await responses.create({ model: "gpt-5", input: "Go on.", previous_response_id: "resp_other" });
    await responses.create({ model: "gpt-5", input: "Give it a title." });
  });
  expect(status).toBe("ok");
});

test("calls with unseen input run together under a ceiling that covers them", async () => {
  const { promise, resolve } = deferred();
  const provider = await testProvider(({ index }) => (index === 4 ? resolve() : promise), {
    stored: { file_a: 900 },
    count: false,
  });
  const openai = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey });
  const input = [{ role: "user", content: [{ type: "input_file", file_id: "file_a" }] }];
  const ask = () => openai.responses.create({ model: "gpt-5", input, max_output_tokens: 2000 });
  await under({ usd: 5 }, () => Promise.all(Array.from({ length: 5 }, ask)));
  expect(provider.bill().peakConcurrency).toBe(5);
});

function deferred() {
  let resolve;
  const promise = new Promise((given) => {
    resolve = given;
  });
  return { promise, resolve };
}
