import Anthropic from "@anthropic-ai/sdk";
import { propagation } from "@opentelemetry/api";
import fc from "fast-check";
import OpenAI from "openai";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { currentRun, meteredTool, register, step, withRun } from "../packages/instrumentation/index.ts";
import { testProvider } from "./support/provider.ts";

beforeEach(() => register({}));

const messages = [{ role: "user", content: "Hello" }];
const hello = { model: "gpt-4o", messages };

async function connect(script?) {
  const provider = await testProvider(script);
  const openai = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: "scripted", maxRetries: 0 });
  const anthropic = new Anthropic({ baseURL: provider.url, apiKey: "scripted" });
  const ask = (body = {}, options = {}) => openai.chat.completions.create({ ...hello, ...body }, options);
  return { provider, openai, anthropic, ask };
}

describe("withRun", () => {
  test("rethrows any error but a refusal", async () => {
    await expect(withRun({}, () => Promise.reject(new RangeError("mine")))).rejects.toThrow(RangeError);
  });

  test.each([{ ceiling: { usd: 1 } }, { usd: 1 }, { ceilings: { dollars: 1 } }])(
    "rejects %j",
    async (options) => {
      await expect(withRun(options, () => "uncapped")).rejects.toThrow(/ceiling/);
    },
  );

  test("gives the partial answer: the user's, else the model's last text", async () => {
    const { ask } = await connect(({ index }) => ({ text: `Draft ${index}`, outputTokens: 900 }));
    const exhaust = async () => {
      for (;;) await ask();
    };
    const options = { ceilings: { usd: 0.02 } };
    expect((await withRun(options, exhaust)).partial).toMatch(/^Draft/);
    expect((await withRun(options, (run) => exhaust(run.setPartial("mine")))).partial).toBe("mine");
  });

  test("returns though the agent swallows every refusal, and aborts its signal", async () => {
    const { ask } = await connect();
    let signal;
    let spinning = true;
    const result = await withRun({ ceilings: { usd: 0.000001 } }, async (run) => {
      signal = run.signal;
      while (spinning) await ask().catch(() => {});
    });
    spinning = false;
    expect([result.status, signal.reason.exceeded]).toEqual(["exhausted", "usd"]);
  });

  test("a child that exhausts the budget gives its parent a result, and room to answer", async () => {
    const { ask, provider } = await connect(() => ({ outputTokens: 2000 }));
    const result = await withRun({ taskClass: "boss", tenant: "acme", ceilings: { usd: 1 } }, async () => {
      const child = await withRun({ ceilings: { usd: 50 } }, async () => {
        for (;;) await ask();
      });
      await ask();
      return child.status;
    });
    expect(result).toMatchObject({
      status: "degraded",
      value: "exhausted",
      reasons: ["output_cut", "child_exhausted"],
    });
    expect(result.spent.usd).toBeCloseTo(provider.bill().usd, 9);
    expect(result.trajectory.at(-1).runningUsd).toBe(result.spent.usd);
    expect(result.spent.usd).toBeLessThanOrEqual(1);
  });

  test("a child of the same class has the ceilings that code gave its parent", async () => {
    register({ defaults: { ceilings: { usd: 0.1 } } });
    const { value } = await withRun({ ceilings: { usd: 1 } }, () =>
      withRun({}, (child) => child.remaining.usd),
    );
    expect(value.value).toBe(1);
  });

  test("a call that cannot be priced is reported", async () => {
    const { openai } = await connect();
    const result = await withRun({}, () => openai.images.generate({ prompt: "A ledger" }).catch(() => {}));
    expect(result.reasons).toEqual(["ungated"]);
  });

  test("concurrent runs each pay for their own calls", async () => {
    const { ask } = await connect(({ prompt }) => ({
      inputTokens: 0,
      outputTokens: Number(prompt),
      delayMs: 5,
    }));
    const sizes = Array.from({ length: 30 }, (_, n) => n + 1);
    const runs = sizes.map((size) =>
      withRun({}, () => ask({ messages: [{ role: "user", content: `${size}` }] })),
    );
    expect((await Promise.all(runs)).map((result) => result.spent.tokens)).toEqual(sizes);
  });

  test("shows the live ledger in the active baggage", async () => {
    const search = meteredTool("search", () => {}, { usd: 0.25 });
    const left = () => propagation.getActiveBaggage().getEntry("runledger.remaining.usd").value;
    const { value } = await withRun({ ceilings: { usd: 1 } }, async () => [
      left(),
      await search().then(left),
    ]);
    expect(value).toEqual(["1", "0.75"]);
  });

  test("sends no ledger entry to the provider, even one set by hand", async () => {
    const { ask, provider } = await connect();
    await withRun({}, () => ask({}, { headers: { baggage: "runledger.run.id=1,theirs=2" } }));
    expect(provider.requests[0].headers.baggage).toBe("theirs=2");
  });

  test.each([
    [
      "a Response",
      (chunks) => new Response(ReadableStream.from(chunks).pipeThrough(new TextEncoderStream())),
      (value) => value.text(),
    ],
    [
      "a generator",
      (chunks) => chunks,
      (value) => new Response(ReadableStream.from(value).pipeThrough(new TextEncoderStream())).text(),
    ],
  ])("a run that returns %s stays open until that ends", async (_what, wrap, read) => {
    const { ask, provider } = await connect(() => "Hi.");
    async function* chunks() {
      for (const _ of [1, 2, 3]) yield (await ask()).choices[0].message.content;
    }
    let done;
    const result = await withRun({}, (run) => {
      done = run.done;
      return wrap(chunks());
    });
    expect(await read(result.value)).toBe("Hi.Hi.Hi.");
    await done;
    expect(result.spent.usd).toBeCloseTo(provider.bill().usd, 9);
  });

  test.each([
    ["a helper", ({ openai }) => openai.chat.completions.stream(hello), (stream) => stream.finalContent()],
    [
      "a stream that is teed",
      ({ ask }) => ask({ stream: true }),
      (stream) => new Response(stream.tee()[0].toReadableStream()).text(),
    ],
  ])("a run that returns %s ends with its model call", async (_what, start, read) => {
    const clients = await connect();
    let done;
    const result = await withRun({}, (run) => {
      done = run.done;
      return start(clients);
    });
    await read(result.value);
    await done;
    expect(result.spent.usd).toBeCloseTo(clients.provider.bill().usd, 9);
  });

  test("a call that is too large leaves the budget for a smaller one", async () => {
    const { ask } = await connect(() => "Short.");
    const book = [{ role: "user", content: "word ".repeat(60_000) }];
    const result = await withRun({ ceilings: { usd: 0.1 } }, () =>
      ask({ messages: book }).catch(() => ask()),
    );
    expect(result).toMatchObject({ status: "degraded", reasons: ["step_refused"] });
  });

  test("usage of all zeros is not taken for a free call", async () => {
    const { ask } = await connect(() => ({ text: "Hi.", inputTokens: 0, outputTokens: 0 }));
    expect((await withRun({}, () => ask())).trajectory).toMatchObject([{ basis: "estimated" }]);
  });

  test("a call that is left in flight counts at its hold, and then at its real cost", async () => {
    let answer;
    const answered = new Promise((resolve) => {
      answer = resolve;
    });
    const { ask, provider } = await connect(() => answered);
    const result = await withRun({}, async (run) => {
      void ask({ max_tokens: 1000 });
      await expect.poll(() => provider.requests, { timeout: 20_000 }).toHaveLength(1);
      return run;
    });
    expect(result).toMatchObject({
      spent: { usd: expect.closeTo(0.01, 3) },
      trajectory: [{ basis: "estimated" }],
    });
    answer();
    await result.value.done;
    expect(result).toMatchObject({
      spent: { usd: expect.closeTo(provider.bill().usd, 9) },
      trajectory: [{ basis: "measured" }],
    });
  });

  test("never overspends, leaks a hold or hangs, whatever the calls do", async () => {
    const { ask, provider } = await connect(({ prompt }) => JSON.parse(prompt));
    const call = fc.record({
      action: fc.constantFrom(
        { outputTokens: "max" },
        { outputTokens: 5, delayMs: 3 },
        { status: 500 },
        { drop: "midway" },
        { hang: true },
      ),
      max_tokens: fc.constantFrom(undefined, 500, 9000),
      stream: fc.boolean(),
      depth: fc.nat(2),
    });
    const make = ({ action, depth, ...body }) => {
      if (depth > 0)
        return withRun({ ceilings: { usd: 0.15 } }, () => make({ action, depth: depth - 1, ...body }));
      const signal = action.hang ? AbortSignal.timeout(15) : undefined;
      const sent = ask(
        { ...body, messages: [{ role: "user", content: JSON.stringify(action) }] },
        { signal },
      );
      return sent.then((reply) => body.stream && new Response(reply.toReadableStream()).text());
    };
    const property = fc.asyncProperty(fc.array(call, { maxLength: 25, size: "max" }), async (calls) => {
      provider.reset();
      let run;
      await withRun({ ceilings: { usd: 0.3 } }, (handle) => {
        run = handle;
        return Promise.allSettled(calls.map(make));
      });
      await run.done;
      // Only a call whose usage never came leaves anything held, and that covers its bill.
      const lost = run.trajectory.some(({ basis }) => basis === "estimated");
      if (!lost) expect(run.remaining.usd + run.spent.usd).toBeCloseTo(0.3, 9);
      expect(run.remaining.usd + provider.bill().usd).toBeLessThanOrEqual(0.3 + 1e-9);
      expect(provider.bill().usd).toBeLessThanOrEqual(0.3);
    });
    await fc.assert(property, { seed: 7, numRuns: 25 });
  });
});

describe("step", () => {
  test("names the kind of the calls inside it", async () => {
    const { ask } = await connect();
    const result = await withRun({}, async () => {
      await step("planning", () => ask());
      await ask();
      return currentRun().trajectory.map((each) => each.kind);
    });
    expect(result.value).toEqual(["planning", "generation"]);
  });

  test("skips reflection late in the budget", async () => {
    const reflect = vi.fn(() => "better");
    const result = await withRun({ ceilings: { usd: 1 } }, async () => {
      await meteredTool("dear", () => {}, { usd: 0.8 })();
      return step("reflection", reflect, { fallback: "draft" });
    });
    expect(result).toMatchObject({ status: "degraded", value: "draft", reasons: ["skip_reflection"] });
    expect(reflect).not.toHaveBeenCalled();
  });

  test("a hanging step cannot take the time that is reserved for verification", async () => {
    register({ defaults: { reserve: { verification: "80%" }, ceilings: { wallClock: "2s" } } });
    const { ask } = await connect(({ index }) => ({ hang: index === 0 || undefined }));
    const result = await withRun({}, async () => {
      const draft = await step("generation", () => ask(), { fallback: "guess" });
      await step("verification", () => ask());
      return draft;
    });
    expect(result).toMatchObject({ status: "degraded", value: "guess", verified: true });
  });

  test("a verification whose only call was refused has not verified; one that follows a refusal has", async () => {
    register({ defaults: { reserve: { verification: "25%" }, ceilings: { usd: 1 } } });
    const spend = (usd) => meteredTool("spend", () => {}, { usd })().catch(() => {});
    expect((await withRun({}, () => step("verification", () => spend(2)))).verified).toBe(false);
    const result = await withRun({}, () => spend(0.9).then(() => step("verification", () => spend(0.9))));
    expect(result).toMatchObject({ status: "degraded", verified: true });
  });

  test("a run that reserves a tail and does not verify is marked", async () => {
    register({ defaults: { reserve: { verification: "25%" }, ceilings: { usd: 1 } } });
    expect(await withRun({}, () => "unchecked")).toMatchObject({ verified: false, reasons: ["unverified"] });
  });
});

describe("the SDKs work as before", () => {
  const claude = { model: "claude-haiku-4-5", max_tokens: 100, messages };

  test.each([
    [
      "withResponse",
      ({ ask }) =>
        ask()
          .withResponse()
          .then(({ data, response }) => response.url && data.choices[0].message.content),
    ],
    [
      "parse",
      ({ openai }) => openai.chat.completions.parse(hello).then((reply) => reply.choices[0].message.content),
    ],
    ["stream", ({ openai }) => openai.chat.completions.stream(hello).finalContent()],
    ["Anthropic's stream", ({ anthropic }) => anthropic.messages.stream(claude).finalText()],
    [
      "fetch with a Request",
      ({ provider }) =>
        fetch(
          new Request(`${provider.url}/v1/chat/completions`, {
            method: "POST",
            headers: { authorization: "Bearer scripted" },
            body: JSON.stringify(hello),
          }),
        )
          .then((response) => response.json())
          .then((reply) => reply.choices[0].message.content),
    ],
  ])("%s is charged once", async (_name, use) => {
    const clients = await connect(() => "Hi.");
    const result = await withRun({ ceilings: { usd: 0.1 } }, () => use(clients));
    expect(result).toMatchObject({ value: "Hi.", trajectory: [{ basis: "measured" }] });
    expect(result.spent.usd).toBeCloseTo(clients.provider.bill().usd, 9);
  });

  test("a caller who did not ask for usage sees no empty choices, and the ledger has it", async () => {
    const { ask, provider } = await connect();
    const result = await withRun({}, async () => {
      const choiceCounts = new Set();
      for await (const chunk of await ask({ stream: true })) choiceCounts.add(chunk.choices.length);
      return [...choiceCounts];
    });
    expect(result.value).toEqual([1]);
    expect(result.spent.usd).toBeCloseTo(provider.bill().usd, 9);
  });

  test("an exhausted streamed chat ends with the configured message", async () => {
    register({ defaults: { ceilings: { usd: 0.000001 }, exhaustedMessage: "That is all for now." } });
    const { openai, provider } = await connect();
    const result = await withRun({}, () => openai.chat.completions.stream(hello).finalContent());
    expect(result).toMatchObject({ status: "exhausted", value: "That is all for now." });
    expect(provider.requests).toEqual([]);
  });
});
