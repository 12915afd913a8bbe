import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { BudgetExceededError, register, withRun } from "../packages/instrumentation/index.ts";
import { testProvider } from "./support/provider.ts";

const dollar = { ceilings: { usd: 1 } };
const question = (n = 0) => [{ role: "user", content: `Question number ${n}` }];

const sdks = {
  openai: {
    model: "gpt-4o",
    twoCents: 2000,
    connect(provider, options) {
      const client = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: "scripted", ...options });
      return (body) => client.chat.completions.create({ model: "gpt-4o", messages: question(), ...body });
    },
  },
  anthropic: {
    model: "claude-sonnet-4-5",
    twoCents: 1333,
    connect(provider, options) {
      const client = new Anthropic({
        baseURL: provider.url,
        apiKey: "scripted",
        timeout: 60_000,
        ...options,
      });
      return (body) =>
        client.messages.create({
          model: "claude-sonnet-4-5",
          messages: question(),
          max_tokens: 64_000,
          ...body,
        });
    },
  },
};

const forever = (call) => async () => {
  for (let n = 0; n < 2000; n++) await call(n);
};
const drain = async (stream) => {
  for await (const _ of stream);
};

describe.each(Object.entries(sdks))("a $1 ceiling on %s, by the provider's bill", (_name, sdk) => {
  const { twoCents } = sdk;

  test.each([
    ["a cap of their size", { max_tokens: twoCents }],
    ["the largest cap", {}],
  ])("2-cent steps in sequence with %s use most of it", async (_cap, body) => {
    const provider = await testProvider(() => ({ outputTokens: twoCents }));
    const call = sdk.connect(provider);
    const result = await withRun(
      dollar,
      forever(() => call(body)),
    );
    expect(result).toMatchObject({ status: "exhausted", exceeded: "usd" });
    expect(provider.bill().usd).toBeLessThanOrEqual(1);
    expect(provider.bill().usd).toBeGreaterThan(0.95);
    expect(result.spent.usd).toBeCloseTo(provider.bill().usd, 8);
    expect(provider.bill().rejected).toBe(0);
  });

  test.each([
    ["capped", { max_tokens: twoCents * 2 }],
    ["uncapped", {}],
    ["streamed", { stream: true }],
  ])("100 %s calls at once stay within it", async (_kind, body) => {
    const provider = await testProvider(() => ({ outputTokens: "max", delayMs: 20 }));
    const call = sdk.connect(provider);
    const one = (n) => call({ ...body, messages: question(n) }).then((reply) => body.stream && drain(reply));
    const result = await withRun(dollar, () =>
      Promise.allSettled(Array.from({ length: 100 }, (_, n) => one(n))),
    );
    expect(result.status).toBe("exhausted");
    expect(provider.bill().usd).toBeLessThanOrEqual(1);
    expect(provider.bill().usd).toBeGreaterThan(0.85);
    expect(result.spent.usd).toBeCloseTo(provider.bill().usd, 8);
  });

  test("100 small calls at once all get their answer, uncut", async () => {
    const provider = await testProvider(() => ({ outputTokens: 300, delayMs: 5 }));
    const call = sdk.connect(provider);
    const result = await withRun(dollar, () => Promise.all(Array.from({ length: 100 }, () => call({}))));
    expect(result.status).toBe("ok");
    expect(provider.bill().tokens.output).toBe(30_000);
  });

  test.each([[{ max_tokens: 500 }], [{}]])("ten small calls with %j run in parallel", async (body) => {
    let tenthArrived;
    const allArrived = new Promise((resolve) => {
      tenthArrived = resolve;
    });
    const provider = await testProvider(({ index }) => {
      if (index === 9) tenthArrived();
      return allArrived;
    });
    const call = sdk.connect(provider);
    const result = await withRun(dollar, () => Promise.all(Array.from({ length: 10 }, () => call(body))));
    expect(result.status).toBe("ok");
    expect(provider.bill().peakConcurrency).toBe(10);
  });

  test("a model that writes all it may is cut at the ceiling, and the run says so", async () => {
    const provider = await testProvider(() => ({ outputTokens: "max" }));
    const call = sdk.connect(provider);
    const result = await withRun(
      dollar,
      forever(() => call({})),
    );
    expect(provider.bill().usd).toBeLessThanOrEqual(1);
    expect(provider.bill().rejected).toBe(0);
    expect(result.reasons).toContain("output_cut");
  });

  test("streams abandoned half way keep their holds, as estimates", async () => {
    const provider = await testProvider(() => ({ outputTokens: "max", hang: "midway" }));
    const call = sdk.connect(provider);
    let run;
    const result = await withRun(dollar, (handle) => {
      run = handle;
      return forever(async () => {
        for await (const _ of await call({ stream: true, max_tokens: 5000 })) break;
      })();
    });
    expect(result.status).toBe("exhausted");
    expect(provider.bill().usd).toBeLessThanOrEqual(1);
    expect(result.trajectory[0].basis).toBe("estimated");
    expect(1 - run.remaining.usd).toBeGreaterThanOrEqual(provider.bill().usd);
  });

  test("streams that nobody reads still settle", async () => {
    const provider = await testProvider(() => ({ outputTokens: twoCents }));
    const call = sdk.connect(provider);
    const result = await withRun(
      dollar,
      forever(() => call({ stream: true, max_tokens: 8000 })),
    );
    expect(provider.bill().usd).toBeLessThanOrEqual(1);
    expect(result.spent.usd).toBeCloseTo(provider.bill().usd, 8);
  });

  test("retries after dropped connections are held too", async () => {
    const provider = await testProvider(({ index }) => ({
      outputTokens: "max",
      drop: index % 2 === 0 || undefined,
    }));
    const call = sdk.connect(provider);
    const result = await withRun(
      dollar,
      forever(() => call({ max_tokens: 15_000 })),
    );
    expect(result.status).toBe("exhausted");
    expect(result.trajectory.slice(0, 2).map((step) => step.attempt)).toEqual([1, 2]);
    expect(provider.bill().usd).toBeLessThanOrEqual(1);
  });

  test("500, 429 and 200 inside one SDK call are three steps", async () => {
    const headers = { "retry-after-ms": "1" };
    const provider = await testProvider(({ index }) => ({ status: [500, 429][index], headers }));
    const result = await withRun(dollar, () => sdk.connect(provider)({}));
    expect(result.status).toBe("ok");
    expect(result.trajectory.map(({ attempt, outcome }) => [attempt, outcome])).toEqual([
      [1, "error"],
      [2, "error"],
      [3, "ok"],
    ]);
    expect(result.spent.usd).toBeCloseTo(provider.bill().usd, 9);
  });

  test("calls that the provider rejects release their holds", async () => {
    const provider = await testProvider(() => ({ status: 400 }));
    const call = sdk.connect(provider);
    const result = await withRun(dollar, async (run) => {
      await Promise.allSettled([call({ max_tokens: 9000 }), call({ max_tokens: 9000 })]);
      return run.remaining.usd;
    });
    expect(result).toMatchObject({ status: "ok", value: 1 });
  });

  test("with a roomy budget the request goes out as written", async () => {
    const provider = await testProvider();
    const call = sdk.connect(provider);
    await withRun({ ceilings: { usd: 100 } }, () => call({}));
    await withRun({}, () => call({}));
    expect(provider.requests[0].rawBody).toBe(provider.requests[1].rawBody);
    expect(provider.requests[0].cap).toBe(sdk.model === "gpt-4o" ? undefined : 64_000);
  });

  test.each([false, true])(
    "a refusal is one typed error that is not retried (stream: %s)",
    async (stream) => {
      const provider = await testProvider();
      const call = sdk.connect(provider, { maxRetries: 5 });
      const result = await withRun({ taskClass: "tiny", ceilings: { usd: 0.00001 } }, () =>
        call({ stream }).catch((error) => error),
      );
      expect(result.value).toBeInstanceOf(BudgetExceededError);
      expect(result.value).toMatchObject({
        exceeded: "usd",
        status: 402,
        taskClass: "tiny",
        boundary: "withRun",
      });
      expect(result.value.trajectory).toMatchObject([{ outcome: "refused", name: sdk.model }]);
      expect(result).toMatchObject({ status: "exhausted", trajectory: [{ outcome: "refused" }] });
      expect(provider.requests).toEqual([]);
    },
  );

  test.each([true, "midway"])(
    "withRun returns at its deadline while the provider hangs (%s)",
    async (hang) => {
      const provider = await testProvider(() => ({ hang }));
      const call = sdk.connect(provider);
      let later;
      const result = await withRun({ ceilings: { usd: 1, wallClock: "400ms" } }, async () => {
        await call({ stream: true, max_tokens: 100 })
          .then(drain)
          .catch(() => {});
        later = call({}).catch((error) => error);
        await new Promise(() => {});
      });
      expect(result).toMatchObject({ status: "exhausted", exceeded: "wallClock" });
      expect(result.trajectory[0]).toMatchObject({ basis: "estimated", outcome: "error" });
      await expect.poll(() => later, { timeout: 20_000 }).toBeInstanceOf(BudgetExceededError);
    },
  );

  test.each([
    [{ tokens: 10_000 }, "tokens"],
    [{ tokens: { output: 10_000 } }, "tokens.output"],
  ])("%j holds", async (ceilings, exceeded) => {
    const provider = await testProvider(() => ({ outputTokens: 900 }));
    const call = sdk.connect(provider);
    const result = await withRun(
      { ceilings },
      forever(() => call({})),
    );
    expect(result.exceeded).toBe(exceeded);
    expect(provider.bill().tokens.output).toBeLessThanOrEqual(10_000);
    expect(provider.bill().tokens.output).toBeGreaterThan(9000);
  });
});

describe("with OpenAI's SDK", () => {
  const { connect } = sdks.openai;

  test("a budget that affords 200 output tokens on a reasoning model refuses the call", async () => {
    const provider = await testProvider();
    const result = await withRun({ ceilings: { usd: 0.002 } }, () => connect(provider)({ model: "gpt-5" }));
    expect(result.status).toBe("exhausted");
    expect(provider.requests).toEqual([]);
  });

  test("of four parallel holds of $0.09 with $0.25 left, two go out at once", async () => {
    register({ classes: { bare: { keepBack: false } } });
    const provider = await testProvider(() => ({ delayMs: 300 }));
    const call = connect(provider);
    const result = await withRun({ taskClass: "bare", ceilings: { usd: 0.25 } }, () =>
      Promise.all([1, 2, 3, 4].map(() => call({ max_tokens: 9000 }))),
    );
    expect(result.status).toBe("ok");
    expect(provider.bill()).toMatchObject({ requests: 4, peakConcurrency: 2 });
  });

  test("an unpriced model is refused under a USD ceiling, and counted without one", async () => {
    const provider = await testProvider(undefined, { models: { "house-model": { input: 1, output: 1 } } });
    const call = () => connect(provider)({ model: "house-model" });
    const capped = await withRun(dollar, () => call().catch((error) => error.message));
    expect(capped.value).toContain('models: { "house-model": { input');
    const free = await withRun({}, call);
    expect(free.trajectory).toMatchObject([{ basis: "unpriced", usd: 0 }]);
    expect(free.spent.tokens).toBeGreaterThan(0);
  });

  test("a signed request is sent as written or refused, never changed", async () => {
    const provider = await testProvider();
    const call = () =>
      connect(provider, { defaultHeaders: { authorization: "AWS4-HMAC-SHA256 Signature=0" } })({}).catch(
        () => {},
      );
    await withRun({ ceilings: { usd: 0.2 } }, call);
    expect((await withRun({ ceilings: { usd: 0.1 } }, call)).exceeded).toBe("usd");
    expect(provider.requests.map((request) => request.cap)).toEqual([undefined]);
  });

  test("the ceiling holds though the model writes more than its known limit", async () => {
    const models = { "gpt-4o": { input: 2.5, output: 10, maxOutputTokens: 32_768 } };
    const provider = await testProvider(() => ({ outputTokens: "max" }), { models });
    const call = connect(provider);
    await withRun(
      dollar,
      forever(() => call({})),
    );
    expect(provider.bill().usd).toBeLessThanOrEqual(1);
  });

  test("input that a gateway added once is held for in later calls", async () => {
    const provider = await testProvider(() => ({ inputTokens: 6000, outputTokens: 100, delayMs: 20 }));
    const call = (n) => connect(provider)({ max_tokens: 100, messages: question(n) });
    const result = await withRun(dollar, () =>
      call(100).then(() => Promise.allSettled(Array.from({ length: 100 }, (_, n) => call(n)))),
    );
    expect(result.reasons).toContain("overrun");
    expect(provider.bill().usd).toBeLessThanOrEqual(1);
  });

  test("with no ceiling an abandoned stream is not booked at the model's whole limit", async () => {
    const provider = await testProvider(() => ({ hang: "midway" }));
    const result = await withRun({ taskClass: "first reply" }, async () => {
      for await (const _ of await connect(provider)({ model: "gpt-5", stream: true })) break;
    });
    expect(result.trajectory).toMatchObject([{ basis: "estimated", usd: expect.closeTo(0.005, 3) }]);
  });

  test("a provider that cannot be reached costs nothing", async () => {
    const provider = await testProvider();
    await provider.close();
    const result = await withRun(dollar, () => connect(provider, { maxRetries: 0 })({}).catch(() => "down"));
    expect(result).toMatchObject({ value: "down", spent: { usd: 0 } });
  });

  test("a worker that shadow mode would have stopped shows on a supervisor in that mode alone", async () => {
    register({ classes: { trial: { mode: "shadow" } } });
    const call = connect(await testProvider());
    const work = () => withRun({ taskClass: "trial", ceilings: { usd: 0 } }, () => call({}));
    expect((await withRun({ taskClass: "trial" }, work)).shadow).toContain("child_exhausted");
    expect(await withRun({ taskClass: "live" }, work)).toMatchObject({ status: "ok", shadow: [] });
  });

  test.each([
    [8000, []],
    [14_000, ["output_cut"]],
  ])("shadow mode says of a reply of %i tokens what enforcement then does", async (outputTokens, reasons) => {
    const ceilings = { usd: 0.1 };
    register({ classes: { trial: { mode: "shadow", ceilings }, live: { ceilings } } });
    const call = connect(await testProvider(() => ({ outputTokens })));
    const under = (taskClass) => withRun({ taskClass }, () => call({ model: "gpt-4.1" }));
    expect(await under("trial")).toMatchObject({ status: "ok", shadow: reasons });
    expect(await under("live")).toMatchObject({ reasons });
  });

  test("shadow mode records what it would have done and changes nothing", async () => {
    register({ classes: { trial: { mode: "shadow", ceilings: { usd: 0.05 } } } });
    const provider = await testProvider(() => ({ outputTokens: 2000 }));
    const call = connect(provider);
    const result = await withRun({ taskClass: "trial" }, () =>
      Promise.all(Array.from({ length: 10 }, () => call({}))).then(() => call({})),
    );
    expect(result).toMatchObject({
      status: "ok",
      reasons: [],
      shadow: expect.arrayContaining(["exhausted"]),
    });
    expect(provider.requests.map((request) => request.cap)).toEqual(Array(11).fill(undefined));
    expect(result.spent.usd).toBeCloseTo(provider.bill().usd, 9);
  });
});
