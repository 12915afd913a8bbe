import OpenAI from "openai";
import { beforeEach, describe, expect, test, vi } from "vitest";
import {
  confidenceGate,
  meteredTool,
  register,
  retry,
  step,
  withRun,
} from "../packages/instrumentation/index.ts";
import { processRunledger } from "../packages/instrumentation/register.ts";
import { alwaysCalls, loops } from "./support/loops.ts";
import { testProvider } from "./support/provider.ts";
import { readRequest, URLS } from "./support/wire.ts";

beforeEach(() => register({}));

async function connect(script?) {
  const provider = await testProvider(script);
  const openai = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: "scripted", maxRetries: 0 });
  const ask = async (content = "Hello", body = {}) =>
    (
      await openai.chat.completions.create({
        model: "gpt-4.1",
        messages: [{ role: "user", content }],
        ...body,
      })
    ).choices[0].message.content;
  return { provider, ask };
}

const spend = (usd) => meteredTool("spend", () => {}, { usd })();

describe("the ladder, on a loop that knows nothing of it", () => {
  test("drops optional tools, moves to the cheaper model, then asks for an answer", async () => {
    register({ tools: { browse: { optional: true } }, defaults: { ladder: { model: "gpt-4o-mini" } } });
    const provider = await testProvider(
      alwaysCalls(["search", "browse"], { inputTokens: 50, outputTokens: 400 }),
    );
    const tools = { search: meteredTool("search", () => "found", { usd: 0.003 }), browse: () => "read" };
    const result = await withRun({ ceilings: { usd: 0.5 } }, () => loops.openai(provider, tools));
    expect(result).toMatchObject({ status: "degraded", value: "My answer." });
    expect(result.reasons).toEqual(["drop_tools", "cheaper_model", "final_answer"]);
    expect(provider.requests.at(-1)).toMatchObject({ model: "gpt-4o-mini", toolsOff: true, status: 200 });
    expect(result.spent.usd).toBeLessThanOrEqual(0.5);
  });

  test.each([false, true])(
    "ends an Anthropic loop with caching and thinking in an answer (stream: %s)",
    async (stream) => {
      register({ tools: { browse: { optional: true } } });
      const provider = await testProvider(
        alwaysCalls(["search", "browse"], { outputTokens: 900, reasoningTokens: 600 }),
      );
      const tools = { search: () => "a long result. ".repeat(600), browse: () => "read" };
      const body = {
        stream,
        max_tokens: 32_000,
        thinking: { type: "enabled", budget_tokens: 16_000 },
        cache_control: { type: "ephemeral" },
      };
      const result = await withRun({ ceilings: { usd: 1 } }, () => loops.anthropic(provider, tools, body));
      expect(result).toMatchObject({ status: "degraded", value: "My answer." });
      expect(provider.bill()).toMatchObject({ rejected: 0, usd: expect.closeTo(result.spent.usd, 8) });
      expect(provider.bill().tokens.cacheRead).toBeGreaterThan(provider.bill().tokens.cacheWrite);
      expect(provider.bill().usd).toBeLessThanOrEqual(1);
    },
  );

  test("asks for an answer while there is still time for one", async () => {
    const provider = await testProvider(alwaysCalls(["search"], { delayMs: 400 }));
    const result = await withRun({ ceilings: { wallClock: "3s" } }, () =>
      loops.openai(provider, { search() {} }),
    );
    expect(result).toMatchObject({ status: "degraded", value: "My answer." });
  });

  test("a partition that runs out ends its loop in an answer and leaves the rest of the budget", async () => {
    register({ defaults: { partitions: { retrieval: "30%" } } });
    const provider = await testProvider(alwaysCalls(["search"], { outputTokens: 500 }));
    const result = await withRun({ ceilings: { usd: 1 } }, async (run) => {
      await step("retrieval", () => loops.openai(provider, { search() {} }));
      return [run.spent.usd, run.rung];
    });
    expect(result.value).toEqual([expect.toSatisfy((usd) => usd > 0.2 && usd <= 0.3), undefined]);
  });

  test.each([
    [
      "each call is a round",
      (loop) => processRunledger().runtime.inScope({ kind: "retrieval" }, loop),
      "synthesis",
    ],
    ["the whole loop is one round", (loop) => step("retrieval", loop), "retrieval"],
  ])("a loop of a decaying kind explores, then answers, when %s", async (_when, enter, lastKind) => {
    register({ defaults: { preset: "explore" } });
    const provider = await testProvider(alwaysCalls(["search"], { outputTokens: 300 }));
    const search = () => "a result. ".repeat(200);
    const result = await withRun({ ceilings: { usd: 1 } }, () =>
      enter(() => loops.openai(provider, { search })),
    );
    expect(result.value).toBe("My answer.");
    expect(result.trajectory.at(-1).kind).toBe(lastKind);
    expect(result.spent.toolCalls).toBeGreaterThan(8);
    expect(result.trajectory.at(-2).runningUsd).toBeLessThanOrEqual(0.6);
  });

  test("code can ask for the rung", async () => {
    const { value } = await withRun({ ceilings: { usd: 1 } }, async (run) => {
      const rungs = [];
      for (const usd of [0.5, 0.15, 0.15, 0.16]) rungs.push(await spend(usd).then(() => run.rung));
      return rungs;
    });
    expect(value).toEqual([undefined, "drop_tools", "skip_reflection", "final_answer"]);
  });

  test("a kind goes to its cheap model, unless that is another maker's", async () => {
    register({
      defaults: { kinds: { routing: { model: "gpt-4.1-nano" }, planning: { model: "claude-haiku-4-5" } } },
    });
    const { ask, provider } = await connect();
    const result = await withRun({}, async () => {
      await step("routing", ask);
      await step("planning", ask);
    });
    expect(provider.requests.map((request) => request.model)).toEqual(["gpt-4.1-nano", "gpt-4.1"]);
    expect(result.spent.usd).toBeCloseTo(provider.bill().usd, 9);
  });
});

describe("quotes", () => {
  const tools = {
    search: { usd: 0.01, latency: "2s" },
    crawl: { usd: 0.2, latency: "90s" },
    check: { usd: 0.3, kind: "verification" },
  };
  beforeEach(() => register({ tools }));

  test("give money and time, and send nothing", async () => {
    const result = await withRun({ ceilings: { usd: 1, wallClock: "1m" } }, (run) => [
      run.price([{ tool: "search" }, { model: "gpt-4.1", inputTokens: 1000, outputTokens: 500 }]),
      run.price({ tool: "crawl" }),
      run.price({ model: "gpt-4.1", inputTokens: 600_000 }),
      run.remaining.usd,
    ]);
    expect(result.value).toMatchObject([
      { usd: 0.016, affordable: true, ms: expect.toSatisfy((ms) => ms >= 2000) },
      { usd: 0.2, affordable: false, refusedBy: "wallClock" },
      { affordable: false, refusedBy: "usd" },
      1,
    ]);
    expect(result).toMatchObject({ status: "ok", trajectory: [] });
  });

  test.each([
    ["gpt-4.1", "The committee will meet on the first day of the month. "],
    ["claude-sonnet-5-5", "The committee will meet on the first day of the month. "],
    ["gpt-4.1", "समिति महीने के पहले दिन बैठक करेगी। "],
  ])("count a prompt for %s as the gate does", async (model, sentence) => {
    const prompt = [{ role: "user", content: sentence.repeat(1000) }];
    const inputTokens = readRequest(URLS.chat, { model, messages: prompt }).estimateInput();
    const { value } = await withRun({}, (run) => [
      run.price({ model, prompt, outputTokens: 0 }).worstUsd,
      run.price({ model, inputTokens, outputTokens: 0 }).worstUsd,
    ]);
    expect(value[0] / value[1]).toBeCloseTo(1, 1);
  });

  test("count a picture in a prompt as a picture", async () => {
    const url = `data:image/png;base64,${"Zq8x".repeat(100_000)}`;
    const prompt = [{ role: "user", content: [{ type: "image_url", image_url: { url } }] }];
    const { value } = await withRun({ ceilings: { usd: 0.1 } }, (run) => [
      run.price({ model: "gpt-4.1", prompt }),
      run.price({ model: "gpt-4.1", prompt: url }),
    ]);
    expect(value).toMatchObject([{ affordable: true }, { affordable: false }]);
  });

  test("choose takes the best gain per cost that its partition affords", async () => {
    register({ tools, defaults: { partitions: { retrieval: "10%" } } });
    const candidates = [
      { tool: "search", gain: 1 },
      { tool: "crawl", gain: 50, kind: "retrieval" },
      { tool: "other", usd: 0.05, gain: 4 },
    ];
    expect((await withRun({ ceilings: { usd: 1 } }, (run) => run.choose(candidates))).value).toBe(
      candidates[0],
    );
    expect((await withRun({ ceilings: { usd: 10 } }, (run) => run.choose(candidates))).value).toBe(
      candidates[1],
    );
  });

  test("gain per cost never starves verification", async () => {
    const candidates = [
      { tool: "search", gain: 100 },
      { tool: "check", gain: 0.001 },
    ];
    const result = await withRun({ ceilings: { usd: 0.5 } }, async (run) => {
      for (let next = run.choose(candidates); next; next = run.choose(candidates))
        await meteredTool(next.tool, () => {})();
    });
    expect(result.trajectory.map((each) => each.name)).toEqual([...Array(20).fill("search"), "check"]);
  });

  test("extra passes use what is left, and leave an answer and the status alone", async () => {
    const { ask, provider } = await connect(() => ({ outputTokens: 2500 }));
    const result = await withRun({ ceilings: { usd: 0.5 } }, async (run) => {
      const passes = await run.extraPasses(0, (count) => ask().then(() => count + 1), { maxPasses: 100 });
      await ask();
      return passes;
    });
    expect(result).toMatchObject({ status: "ok", value: provider.requests.length - 1 });
    expect(provider.bill().usd).toBeGreaterThan(0.4);
    expect(provider.requests.some((request) => request.cut)).toBe(false);
  });
});

describe("the confidence gate", () => {
  const models = { cheap: "gpt-4.1-mini", strong: "gpt-4.1" };
  const answers =
    (probability) =>
    ({ model }) => ({ text: model === "gpt-4.1" ? "refund" : "billing", logprob: Math.log(probability) });
  const classify = (ask, options = {}) =>
    confidenceGate({ ...models, ...options }, ({ model, draft }) =>
      ask(`Label this. ${draft?.note ?? ""}`, { model }),
    );

  test("keeps a sure cheap answer", async () => {
    const { ask, provider } = await connect(answers(0.97));
    const { value } = await withRun({}, () => classify(ask));
    expect(value).toMatchObject({ value: "billing", escalated: false, confidence: expect.closeTo(0.97) });
    expect(provider.requests).toHaveLength(1);
  });

  test("gives an unsure one to the strong model as context, and both calls are steps", async () => {
    register({ defaults: { kinds: { routing: { model: "gpt-4.1-mini" } } } });
    const { ask, provider } = await connect(answers(0.5));
    const result = await withRun({}, () => classify(ask, { kind: "routing", cheap: undefined }));
    expect(result.value).toMatchObject({ value: "refund", escalated: true, doubt: "low_confidence" });
    expect(result.trajectory.map(({ name, kind }) => `${kind} ${name}`)).toEqual([
      "routing gpt-4.1-mini",
      "routing gpt-4.1",
    ]);
    expect(provider.requests[1].prompt).toContain("billing");
  });

  test("escalates when the user's scores are close, also outside any run", async () => {
    const { ask } = await connect(answers(1));
    expect(await classify(ask, { confidence: () => [0.85, 0.9] })).toMatchObject({
      escalated: true,
      doubt: "close_candidates",
    });
  });

  test("keeps the cheap answer, and says why, when the budget does not allow the strong model", async () => {
    const { ask } = await connect(answers(0.5));
    const result = await withRun({ ceilings: { usd: 0.01 } }, () => classify(ask));
    expect(result).toMatchObject({
      status: "degraded",
      reasons: ["not_escalated"],
      value: { value: "billing", blockedBy: "usd" },
    });
  });
});

describe("retry", () => {
  test("numbers and prices each attempt, though it asks something new", async () => {
    const { ask, provider } = await connect(({ index }) => (index < 2 ? "not JSON" : "42"));
    const result = await withRun({}, () =>
      retry(async (attempt) => JSON.parse(await ask(`Try ${attempt}`)), { delayMs: 1 }),
    );
    expect(result).toMatchObject({ value: 42, spent: { usd: expect.closeTo(provider.bill().usd, 9) } });
    expect(result.trajectory.map((each) => each.attempt)).toEqual([1, 2, 3]);
  });

  test.each([
    ["an error that it accepts", { status: 503 }, 3],
    ["one that it rejects", { status: 400 }, 1],
    ["one for which it returns nothing", {}, 1],
  ])("asks `when` about %s", async (_, error, attempts) => {
    const failing = vi.fn(() => Promise.reject(error));
    const when = ({ status }) => status && status >= 500;
    await expect(retry(failing, { when, delayMs: 1 })).rejects.toBe(error);
    expect(failing).toHaveBeenCalledTimes(attempts);
  });

  test("stops at the retries ceiling", async () => {
    const down = vi.fn(() => Promise.reject(new Error("down")));
    const result = await withRun({ ceilings: { retries: 2 } }, () =>
      retry(meteredTool("fetch_page", down), { attempts: 50, delayMs: 1 }),
    );
    expect(result).toMatchObject({ status: "exhausted", exceeded: "retries" });
    expect(down).toHaveBeenCalledTimes(3);
  });
});

test("a built-in kind is the same in any letter case, wherever it is named, and any other stays as written", async () => {
  const { trajectory } = await withRun({ ceilings: { usd: 1 } }, async (run) => {
    await meteredTool("check", () => {}, { kind: "Verification" })();
    await meteredTool("rank", () => {}, { kind: "Ranking" })();
    await run.extraPasses(
      0,
      meteredTool("polish", () => 1),
      { kind: "SYNTHESIS", maxPasses: 1 },
    );
  });
  expect(trajectory.map(({ kind }) => kind)).toEqual(["verification", "Ranking", "synthesis"]);
});
