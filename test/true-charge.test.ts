import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import { createGateway, generateText, streamText } from "ai";
import OpenAI from "openai";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { BudgetExceededError, isBudgetError, register, withRun } from "../packages/instrumentation/index.ts";
import { testProvider } from "./support/provider.ts";

beforeEach(() => register({}));

const messages = [{ role: "user", content: "Tell me a story." }];
const apiKey = "scripted";

async function connect(script?, options?) {
  const provider = await testProvider(script, options);
  const openai = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey });
  const claude = new Anthropic({ baseURL: provider.url, apiKey, timeout: 60_000 });
  const streams = {
    chat: (more) => openai.chat.completions.create({ model: "gpt-5", messages, stream: true, ...more }),
    responses: (more) => openai.responses.create({ model: "gpt-5", input: messages, stream: true, ...more }),
    messages: (more) =>
      claude.messages.create({
        model: "claude-sonnet-4-5",
        max_tokens: 64_000,
        messages,
        stream: true,
        ...more,
      }),
  };
  return { provider, openai, claude, streams };
}

/** Each test has a task class of its own, and so no usual reply. It gives the result once all has settled. */
async function inRun(work, options = {}) {
  let run;
  const taskClass = expect.getState().currentTestName.slice(-100);
  const result = await withRun({ taskClass, ceilings: { usd: 2 }, ...options }, (handle) => {
    run = handle;
    return work(run);
  });
  await run.done;
  return { ...result, held: (options.ceilings?.usd ?? 2) - result.spent.usd - run.remaining.usd };
}

const stopAtFirst = async (stream) => {
  for await (const _ of await stream) break;
};
const drain = async (stream) => {
  for await (const _ of await stream);
};
const near = (usd) => expect.toSatisfy((charged) => charged >= usd * 0.8 && charged <= usd * 2);

describe("a reply whose usage never comes", () => {
  test.each(["chat", "responses", "messages"])(
    "is charged near the bill, and stays held (%s)",
    async (api) => {
      const { provider, streams } = await connect(() => ({ outputTokens: 600, hang: "midway" }));
      const { spent, held, trajectory } = await inRun(() => stopAtFirst(streams[api]()));
      expect([spent.usd, trajectory[0].basis]).toEqual([near(provider.bill().usd), "estimated"]);
      expect(held).toBeGreaterThan(0.9);
    },
  );

  test("is charged what was seen of it, if that is more than usual", async () => {
    const { provider, streams } = await connect(() => ({
      outputTokens: 20_000,
      chunks: 100,
      drop: "midway",
    }));
    const { spent } = await inRun(() => drain(streams.chat()).catch(() => {}));
    expect(spent.usd / provider.bill().usd).toSatisfy((share) => share > 0.4 && share < 0.75);
  });

  test.each([
    ["chat", "a short prompt", messages],
    [
      "chat",
      "a long cached prompt",
      [{ role: "system", content: "Mind the rules. ".repeat(5000) }, ...messages],
    ],
    ["messages", "a short prompt", messages],
  ])("100 stops of %s with %s cost a tenant about what is billed", async (api, prompt, messages) => {
    register({ limits: [{ per: "tenant", usd: 20, window: "1d" }], pool: "memory" });
    const lengths = [300, 2500, 900, 4200, 1400];
    const { provider, streams } = await connect(({ index }) => ({
      outputTokens: lengths[index % 5],
      chunks: 20,
      hang: index >= 20 ? "midway" : undefined,
    }));
    const options = { tenant: `${api} ${prompt}` };
    for (let n = 0; n < 20; n++) await inRun(() => drain(streams[api]({ messages })), options);
    let charged = 0;
    for (let n = 0; n < 100; n++)
      charged += (await inRun(() => stopAtFirst(streams[api]({ messages })), options)).spent.usd;
    expect(provider.bill().requests).toBe(120);
    expect(charged).toEqual(near(provider.bill(({ index }) => index >= 20).usd));
  });

  test("stays held against the run's id, and travels in a receipt", async () => {
    const { streams } = await connect(() => ({ outputTokens: 600, hang: "midway" }));
    const stop = () => stopAtFirst(streams.chat({ max_completion_tokens: 50_000 }));
    await inRun(stop, { id: "job" });
    expect((await inRun(() => {}, { id: "job" })).held).toBeCloseTo(0.5, 2);

    const supervisor = await inRun(async (run) => {
      const lease = await run.lease({ usd: 1 });
      lease.settle((await withRun({ lease: lease.carrier }, stop)).receipt);
    });
    expect([supervisor.spent.usd, supervisor.held]).toEqual([
      expect.closeTo(0.005, 2),
      expect.closeTo(0.495, 2),
    ]);
  });

  test("costs near the bill when the connection is reset and the SDK tries again", async () => {
    const { provider, openai } = await connect(({ index }) => ({
      outputTokens: 600,
      drop: index === 0 || undefined,
    }));
    const { spent, status } = await inRun(() => openai.chat.completions.create({ model: "gpt-5", messages }));
    expect([status, spent.usd]).toEqual(["ok", near(provider.bill().usd)]);
  });

  test("holds little more than it showed, if it came whole from a host that sends no usage", async () => {
    const { provider, streams } = await connect(() => ({ outputTokens: 600 }), {
      rejects: { stream_options: 400 },
    });
    const { spent, held } = await inRun(() => drain(streams.chat({ model: "gpt-4.1" })));
    expect(spent.usd).toEqual(near(provider.bill().usd));
    expect(held).toBeLessThan(0.01);
  });
});

describe("a caller that leaves", () => {
  test.each([
    ["chat", (chunk) => chunk.choices[0].finish_reason],
    ["responses", (event) => event.type === "response.output_item.done"],
    ["messages", (event) => event.type === "content_block_stop"],
  ])("when only the usage of %s is still to come is charged exactly", async (api, isEnd) => {
    const { provider, streams } = await connect(() => ({ outputTokens: 3000, chunkDelayMs: 10 }));
    const { spent, held, trajectory } = await inRun(async () => {
      for await (const event of await streams[api]()) if (isEnd(event)) break;
    });
    expect([spent.usd, held, trajectory[0].basis]).toEqual([
      expect.closeTo(provider.bill().usd, 9),
      expect.closeTo(0, 9),
      "measured",
    ]);
  });

  test("while the model has more to write is charged an estimate", async () => {
    const toolCalls = [{ name: "search" }];
    const { streams } = await connect(() => ({ text: "First this.", toolCalls, chunkDelayMs: 10 }));
    const tools = [{ name: "search", input_schema: { type: "object" } }];
    const { trajectory } = await inRun(async () => {
      for await (const event of await streams.messages({ tools }))
        if (event.type === "content_block_stop") break;
    });
    expect(trajectory).toMatchObject([{ type: "model", basis: "estimated" }]);
  });
});

describe.each(["chat", "responses", "messages"])("an error inside a 200 of %s", (api) => {
  test("before any output costs nothing and holds nothing", async () => {
    const { streams } = await connect(() => ({ fail: true }));
    const { spent, held, trajectory } = await inRun(() => drain(streams[api]()).catch(() => {}));
    expect([spent.usd, held, trajectory[0].outcome]).toEqual([0, 0, "error"]);
  });

  test("after some output is not free", async () => {
    const { provider, streams } = await connect(() => ({ outputTokens: 600, fail: "midway" }));
    const { spent, held } = await inRun(() => drain(streams[api]()).catch(() => {}));
    expect(spent.usd).toEqual(near(provider.bill().usd));
    expect(spent.usd + held).toBeGreaterThanOrEqual(provider.bill().usd - 1e-9);
  });
});

describe("a background response", () => {
  const script = () => ({ inputTokens: 40, outputTokens: 3000, polls: 3 });
  const submit = (openai, more?) =>
    openai.responses.create({ model: "gpt-5", input: "Go", background: true, ...more });
  async function poll(openai, { id }) {
    while ((await openai.responses.retrieve(id)).status !== "completed");
    await Promise.all([openai.responses.retrieve(id), openai.responses.retrieve(id)]);
  }

  test("is held until a fetch finds it finished, and is then charged once", async () => {
    const { openai } = await connect(script);
    const { spent, held, trajectory, value } = await inRun(async (run) => {
      const queued = await submit(openai);
      const meanwhile = run.remaining.usd;
      await poll(openai, queued);
      return meanwhile;
    });
    expect([spent.usd, held]).toEqual([0.03005, expect.closeTo(0, 9)]);
    expect(trajectory).toMatchObject([{ basis: "measured", outcome: "ok" }]);
    expect(value).toBeLessThan(0.75);
  });

  test("whose stream was left is settled by a later fetch", async () => {
    const { openai } = await connect(() => ({ ...script(), chunkDelayMs: 5 }));
    const again = await inRun(async () => {
      let queued;
      for await (const { response } of await submit(openai, { stream: true })) {
        queued = response;
        break;
      }
      await poll(openai, queued);
    });
    expect(again.spent.usd).toBe(0.03005);
  });

  test("that outlives its run is an estimate there, which a fetch replaces in what is still open", async () => {
    const { openai } = await connect(script);
    const { spent, held, value } = await inRun(async () => {
      const child = await withRun({}, () => submit(openai));
      await poll(openai, child.value);
      return child.trajectory;
    });
    expect(value).toMatchObject([{ basis: "estimated" }]);
    expect([spent.usd, held]).toEqual([0.03005, expect.closeTo(0, 9)]);
  });

  test("cannot pass a ceiling by never being fetched", async () => {
    const { provider, openai } = await connect(() => ({ outputTokens: "max" }));
    const { status } = await inRun(async () => {
      for (let n = 0; n < 50; n++) await submit(openai, { max_output_tokens: 30_000 });
    });
    expect(status).toBe("exhausted");
    expect(provider.bill().usd).toSatisfy((usd) => usd > 1.7 && usd <= 2);
  });
});

describe("a model that no catalogue lists", () => {
  test.each([
    ["messages", "claude-opus-5-9", { input: 8, output: 40, maxOutputTokens: 128_000 }],
    ["chat", "gpt-6.2-sol", { input: 4, output: 20, maxOutputTokens: 128_000, reasons: true }],
  ])("works through %s, and keeps a ceiling at twice its family's price", async (api, model, rates) => {
    const warn = vi.spyOn(process.stderr, "write").mockImplementation(() => true);
    const { provider, streams } = await connect(() => ({ outputTokens: 2000 }), {
      models: { [model]: rates },
    });
    const { spent, trajectory, exceeded } = await inRun(async () => {
      for (;;) await drain(streams[api]({ model }));
    });
    const warnings = warn.mock.calls.map(([line]) => String(line)).filter((line) => line.includes(model));
    warn.mockRestore();
    expect([exceeded, trajectory[0].basis]).toEqual(["usd", "estimated"]);
    expect(provider.bill().usd).toSatisfy((usd) => usd > 1.9 && usd <= 2);
    expect(spent.usd).toBeCloseTo(provider.bill().usd / 2, 6);
    expect(warnings).toEqual([expect.stringContaining(`models: { "${model}": { input: ${rates.input / 2},`)]);
  });

  test("is measured once the policy prices it", async () => {
    const models = { "gpt-6.3-sol": { input: 4, output: 20 } };
    register({ models });
    const { provider, streams } = await connect(undefined, { models });
    const { spent, held, trajectory } = await inRun(() =>
      drain(streams.chat({ model: "gpt-6.3-sol", max_completion_tokens: 2000 })),
    );
    expect([spent.usd, held, trajectory[0].basis]).toEqual([
      provider.bill().usd,
      expect.closeTo(0, 9),
      "measured",
    ]);
  });

  test("is refused as unpriced if it is a fine-tune", async () => {
    const { streams } = await connect();
    const { exceeded, value } = await inRun(() =>
      streams.chat({ model: "ft:gpt-6.2-sol:acme::1" }).catch((error) => error),
    );
    expect([exceeded, value.message]).toEqual([
      "unpriced",
      expect.stringContaining('models: { "ft:gpt-6.2-sol:acme::1"'),
    ]);
  });
});

describe("a refusal is one attempt, with our error", () => {
  const tiny = { ceilings: { usd: 0.000001 } };
  const gateway = ({ url }) => createGateway({ baseURL: `${url}/v4/ai`, apiKey })("openai/gpt-4.1");
  const google = ({ url }) =>
    new GoogleGenAI({ apiKey, httpOptions: { baseUrl: url, retryOptions: { attempts: 3 } } });
  const asked = { model: "gemini-2.5-flash", contents: "Hi" };

  test.each([
    ["the AI SDK's gateway", (provider) => generateText({ model: gateway(provider), prompt: "Hi" })],
    [
      "the AI SDK's gateway, streamed",
      (provider) =>
        new Promise((_, reject) =>
          streamText({
            model: gateway(provider),
            prompt: "Hi",
            onError: ({ error }) => reject(error),
          }).consumeStream(),
        ),
    ],
    ["Gemini with retryOptions", (provider) => google(provider).models.generateContent(asked)],
    [
      "Gemini with retryOptions, streamed",
      (provider) => google(provider).models.generateContentStream(asked),
    ],
  ])("through %s", async (_name, ask) => {
    const provider = await testProvider();
    const { value, trajectory } = await inRun(() => ask(provider).catch((error) => error), tiny);
    expect(value).toBeInstanceOf(BudgetExceededError);
    expect(trajectory).toMatchObject([{ outcome: "refused" }]);
  });

  test("through Gemini's Interactions", async () => {
    const provider = await testProvider();
    const ask = () => google(provider).interactions.create({ model: asked.model, input: "Hi" });
    const { value, trajectory } = await inRun(() => ask().catch((error) => error), tiny);
    expect([isBudgetError(value), trajectory.length]).toEqual([true, 1]);
  });
});
