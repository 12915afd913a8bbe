import OpenAI from "openai";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { isBudgetError, meteredTool, register, withRun } from "../packages/instrumentation/index.ts";
import { processRunledger } from "../packages/instrumentation/register.ts";
import { runTool } from "../packages/instrumentation/run/run-tool.ts";
import { alwaysCalls, loops } from "./support/loops.ts";
import { testProvider } from "./support/provider.ts";

beforeEach(() => register({}));

const toolSteps = ({ trajectory }) => trajectory.filter((step) => step.type === "tool");

describe.each([
  ["openai", false],
  ["openai", true],
  ["anthropic", false],
  ["anthropic", true],
])("a hand-written %s loop (stream: %s) whose model always calls tools", (sdk, stream) => {
  const loop = (provider, tools, body = {}) => loops[sdk](provider, tools, { stream, ...body });

  test.each([
    ["plain", (fn) => fn],
    ["metered", (fn) => meteredTool("search", fn)],
    ["metered under another name", (fn) => meteredTool("web_search", fn)],
  ])("makes three %s tool calls under a ceiling of 3, then answers", async (_how, wrap) => {
    const provider = await testProvider(alwaysCalls(["search"]));
    const search = vi.fn(() => "nothing");
    const result = await withRun({ ceilings: { toolCalls: 3 } }, () =>
      loop(provider, { search: wrap(search) }),
    );
    expect(result).toMatchObject({ status: "degraded", value: "My answer.", reasons: ["final_answer"] });
    expect([search.mock.calls.length, result.spent.toolCalls, toolSteps(result).length]).toEqual([3, 3, 3]);
    expect(provider.bill().rejected).toBe(0);
  });

  test.each([
    ["its own name", (fn) => meteredTool("search", fn, { usd: 0.3 })],
    ["another name and other arguments", (fn) => () => meteredTool("web_search", fn, { usd: 0.3 })("query")],
  ])("ends in an answer when its tool is priced in code, under %s", async (_how, wrap) => {
    const provider = await testProvider(alwaysCalls(["search"]));
    const result = await withRun({ ceilings: { usd: 1 } }, () => loop(provider, { search: wrap(() => "") }));
    expect(result).toMatchObject({
      value: "My answer.",
      spent: { toolCalls: 3, usd: expect.closeTo(0.9, 1) },
    });
  });

  test("is asked for one call at a time when a whole batch no longer fits", async () => {
    const provider = await testProvider(alwaysCalls(["search", "search"]));
    const search = vi.fn();
    const result = await withRun({ ceilings: { toolCalls: 5 } }, () => loop(provider, { search }));
    expect(result.value).toBe("My answer.");
    expect(search).toHaveBeenCalledTimes(5);
  });

  test("fails a reply that asks for more than the ceiling, and still pays for it", async () => {
    const provider = await testProvider(alwaysCalls(Array(5).fill("search")));
    const search = vi.fn();
    const result = await withRun({ ceilings: { toolCalls: 3 } }, () => loop(provider, { search }));
    expect(result).toMatchObject({ status: "exhausted", exceeded: "toolCalls", spent: { toolCalls: 0 } });
    expect(search).not.toHaveBeenCalled();
    expect(result.spent.usd).toBeGreaterThanOrEqual(provider.bill().usd - 1e-9);
  });

  test("ends in an answer inside a USD ceiling as its context grows, with tools priced", async () => {
    register({ tools: { search: { usd: 0.01 } } });
    const provider = await testProvider(alwaysCalls(["search"], { outputTokens: 200 }));
    const search = vi.fn(() => "a result of some length. ".repeat(200));
    const result = await withRun({ ceilings: { usd: 1 } }, () => loop(provider, { search }));
    expect(result).toMatchObject({ status: "degraded", value: "My answer." });
    expect(result.spent.usd).toBeCloseTo(provider.bill().usd + search.mock.calls.length * 0.01, 8);
    expect(result.spent.usd).toBeLessThanOrEqual(1);
    expect(result.spent.usd).toBeGreaterThan(0.7);
  });

  test("stops being offered a tool that has reached its own ceiling", async () => {
    register({ tools: { search: { maxCalls: 2 } } });
    const provider = await testProvider(alwaysCalls(["search", "read"]));
    const tools = { search: vi.fn(), read: vi.fn() };
    const result = await withRun({ ceilings: { toolCalls: 8 } }, () => loop(provider, tools));
    expect(result.value).toBe("My answer.");
    expect([tools.search.mock.calls.length, tools.read.mock.calls.length]).toEqual([2, 6]);
  });

  test("is stopped by the loop breaker when the policy says so", async () => {
    register({ defaults: { loops: "stop" } });
    const provider = await testProvider(({ turn }) =>
      turn < 100 ? { toolCalls: [{ name: "search" }] } : {},
    );
    const result = await withRun({}, () => loop(provider, { search: () => "the same" }));
    expect(result).toMatchObject({ status: "exhausted", exceeded: "loops.repeated_call" });
    expect(provider.requests.length).toBeLessThan(20);
  });
});

describe("the room kept back", () => {
  test.each([{ usd: 0.01 }, { tokens: 3000 }])(
    "lets a loop of small steps work under %j",
    async (ceilings) => {
      const provider = await testProvider(alwaysCalls(["search"]));
      const result = await withRun({ ceilings }, () => loops.openai(provider, { search: () => "no" }));
      expect(result.value).toBe("My answer.");
      expect(result.spent.toolCalls).toBeGreaterThan(4);
    },
  );

  test("drops a tool that is too dear, and the loop goes on with the rest", async () => {
    register({ tools: { buy: { usd: 5 } } });
    const provider = await testProvider(alwaysCalls(["buy", "search"]));
    const tools = { buy: vi.fn(), search: vi.fn() };
    const result = await withRun({ ceilings: { usd: 1, toolCalls: 4 } }, () => loops.openai(provider, tools));
    expect([result.value, tools.buy.mock.calls.length, tools.search.mock.calls.length]).toEqual([
      "My answer.",
      0,
      4,
    ]);
  });

  test("of a loop does not depend on the run's unrelated calls", async () => {
    const provider = await testProvider((request) =>
      request.prompt === "Write a book." ? { outputTokens: 8000 } : alwaysCalls(["search"])(request),
    );
    const result = await withRun({ ceilings: { usd: 0.3, toolCalls: 10 } }, async () => {
      await loops.openai(provider, { search() {} }, { prompt: "Write a book." });
      return loops.openai(provider, { search() {} });
    });
    expect(result.spent.toolCalls).toBe(10);
  });
});

describe("a forced tool", () => {
  const tool_choice = { type: "function", function: { name: "search" } };

  test("is held to the ceiling when its results come back", async () => {
    const provider = await testProvider();
    const search = vi.fn();
    const result = await withRun({ ceilings: { toolCalls: 3 } }, () =>
      loops.openai(provider, { search }, { tool_choice }),
    );
    expect(result).toMatchObject({ exceeded: "toolCalls", spent: { toolCalls: 3 } });
    expect(search).toHaveBeenCalledTimes(3);
  });

  test("is no tool call when it is structured output", async () => {
    const provider = await testProvider();
    const search = () => Promise.reject(new RangeError("The arguments were the answer."));
    const result = await withRun({ ceilings: { toolCalls: 0 } }, () =>
      loops.openai(provider, { search }, { tool_choice }).catch((error) => error.name),
    );
    expect(result).toMatchObject({ status: "ok", value: "RangeError" });
  });
});

describe("meteredTool", () => {
  test("a tool that fails three times and then works is four steps and four prices", async () => {
    let failures = 3;
    const flaky = meteredTool(
      "flaky",
      async () => (failures-- > 0 ? Promise.reject(new Error("down")) : "up"),
      { usd: 0.01 },
    );
    const result = await withRun({}, async () => {
      while (!(await flaky("same").catch(() => undefined)));
    });
    expect(result.trajectory.map(({ attempt, runningUsd }) => [attempt, runningUsd])).toEqual([
      [1, 0.01],
      [2, 0.02],
      [3, 0.03],
      [4, 0.04],
    ]);
  });

  test.each(["search", "web_search"])(
    "named %s, inside a hook's call of search, is one step at its own price",
    async (name) => {
      const search = vi.fn();
      const metered = meteredTool(name, search, { usd: 0.4 });
      const { runtime } = processRunledger();
      const hooked = () =>
        runTool(runtime, runtime.scope.run, { name: "search", args: {}, seenBy: "hook" }, metered).catch(
          () => {},
        );
      const result = await withRun({ ceilings: { usd: 1 } }, () => hooked().then(hooked).then(hooked));
      expect(result.trajectory.map((each) => [each.name, each.outcome, each.usd])).toEqual([
        [name, "ok", 0.4],
        [name, "ok", 0.4],
        [name, "refused", 0],
      ]);
      expect(search).toHaveBeenCalledTimes(2);
    },
  );

  test("a refused call does not run, and swallowing the refusal does not hide it", async () => {
    const search = vi.fn();
    const metered = meteredTool("search", search);
    const result = await withRun({ ceilings: { toolCalls: 2 } }, async () => {
      const all = await Promise.allSettled([1, 2, 3].map(metered));
      return isBudgetError(all[2].reason);
    });
    expect(result).toMatchObject({ status: "exhausted", exceeded: "toolCalls", value: true });
    expect(search).toHaveBeenCalledTimes(2);
  });

  test("a call that cannot finish before the deadline is not started", async () => {
    register({ tools: { crawl: { latency: "2m" } } });
    const crawl = vi.fn();
    const result = await withRun({ ceilings: { wallClock: "1m" } }, () => meteredTool("crawl", crawl)());
    expect(result.exceeded).toBe("wallClock");
    expect(crawl).not.toHaveBeenCalled();
  });

  test("two parallel tools that each call a model, of which only one fits, do not deadlock", async () => {
    const provider = await testProvider(() => ({ outputTokens: "max", delayMs: 20 }));
    const openai = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: "scripted" });
    const messages = [{ role: "user", content: "Hello" }];
    const ask = meteredTool(
      "ask",
      () => openai.chat.completions.create({ model: "gpt-4o", max_tokens: 5000, messages }),
      { usd: 0.01 },
    );
    const result = await withRun({ ceilings: { usd: 0.0705 } }, () => Promise.allSettled([ask(), ask()]));
    expect(result.value.map((each) => each.status).sort()).toEqual(["fulfilled", "rejected"]);
    expect(result.spent.usd).toBeLessThanOrEqual(0.0705);
  });
});
