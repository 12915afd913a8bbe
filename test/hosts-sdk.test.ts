import { describe, expect, onTestFinished, test } from "vitest";
import { testReceiver } from "./hosts/receiver.ts";
import { exportTo, runScript, startHost } from "./hosts/script.ts";
import { testProvider } from "./support/provider.ts";
import { startSpanSink } from "./support/span-sink.ts";

const ASK = `
  const { default: Anthropic } = await import("@anthropic-ai/sdk");
  const ask = () => new Anthropic().messages.create({
    model: "claude-haiku-4-5", max_tokens: 100, messages: [{ role: "user", content: "Hello" }],
  });`;

describe("a host SDK", () => {
  test("that starts in the middle of a run gets the later spans, and the run keeps its steps", async () => {
    const backend = await testReceiver();
    const { stdout, stderr } = await runScript(
      `const result = await withRun({}, async () => {
        await tool();
        ${startHost()}
        await trace.getTracer("app").startActiveSpan("work", async (span) => { await tool(); span.end(); });
      });
      print(result.spent.toolCalls);`,
      { ...exportTo(backend.url), OTEL_LOG_LEVEL: "warn" },
    );
    expect([stdout, stderr]).toEqual(["2\n", ""]);
    const services = backend.spans.map((span) => `${span.resource["service.name"]}: ${span.name}`);
    expect(services.filter((name) => name.startsWith("shop")).sort()).toEqual([
      "shop: execute_tool tool",
      "shop: work",
    ]);
    expect(backend.spans).toHaveLength(4);
  });

  test.each([
    ["shuts it down", "await sdk.shutdown();"],
    ["just ends", ""],
  ])("gets a conversation's run, beside Anthropic's own span, when the script %s", async (_, ending) => {
    const [backend, provider] = [await testReceiver(), await testProvider()];
    await runScript(`${startHost()} ${ASK} await ask(); ${ending}`, {
      ...exportTo(backend.url),
      ...provider.env,
    });
    expect(backend.spans.map((span) => span.name).sort()).toEqual([
      "anthropic.messages.create",
      "chat claude-haiku-4-5",
      "invoke_agent default",
    ]);
  });

  test("with a 10% sampler keeps its sample, and the processor gets every run", async () => {
    const [backend, processor] = [await testReceiver(), await testReceiver()];
    await runScript(`${startHost()} for (let i = 0; i < 300; i++) await withRun({}, () => tool());`, {
      ...exportTo(backend.url),
      OTEL_TRACES_SAMPLER: "parentbased_traceidratio",
      OTEL_TRACES_SAMPLER_ARG: "0.1",
      RUNLEDGER_ENDPOINT: processor.url,
    });
    const ids = (spans) => spans.map((span) => span.spanId).sort();
    expect(backend.ours("run").length).toBeGreaterThan(4);
    expect(backend.ours("run").length).toBeLessThan(75);
    expect(ids(processor.ours("tool"))).toEqual(ids(backend.ours("tool")));
    expect(new Set(ids(processor.ours("run"))).size).toBe(300);
    expect(processor.ours("run").at(-1)).toMatchObject({
      attributes: { "runledger.run.tool_calls": 1 },
      resource: { "service.name": "shop" },
    });
  });

  test("gets spend and run cost as metrics, under a bounded number of names", async () => {
    const [sink, provider] = [await startSpanSink(), await testProvider()];
    onTestFinished(sink.close);
    await runScript(
      `${startHost()} ${ASK}
      await withRun({ taskClass: "research" }, ask);
      for (let i = 0; i < 300; i++) await withRun({ taskClass: "class" + i }, () => {});`,
      { ...exportTo(sink.url), ...sink.env, ...provider.env, OTEL_METRICS_EXPORTER: "otlp" },
    );
    const named = Object.fromEntries(sink.metrics.map((metric) => [metric.name, metric]));
    expect(named["runledger.spend"].sum.dataPoints[0].asDouble).toBeCloseTo(provider.bill().usd, 9);
    expect(named["runledger.run.cost"].histogram.dataPoints).toHaveLength(101);
  });

  test("with an exporter that never answers does not keep the process alive", async () => {
    const backend = await testReceiver(() => undefined);
    const ended = await runScript(`${startHost()} await withRun({}, () => tool()); process.exitCode = 4;`, {
      ...exportTo(backend.url),
      OTEL_EXPORTER_OTLP_TIMEOUT: "600000",
    });
    expect(ended).toMatchObject({ code: 4, stderr: "" });
  });
});

describe.each([
  ["no SDK", ""],
  ["a host SDK", startHost()],
])("the context with %s", (_, start) => {
  test("shows the run, cannot be escaped, and follows a bound job", async () => {
    const backend = await testReceiver();
    const { stdout } = await runScript(
      `${start}
      const seen = {};
      let job;
      const outer = await withRun({ ceilings: { toolCalls: 9 } }, async (run) => {
        await context.with(ROOT_CONTEXT, async () => { await null; await tool(); });
        await context.with(propagation.extract(ROOT_CONTEXT, { traceparent: "00-${"1".repeat(32)}-${"2".repeat(16)}-01" }), tool);
        const outside = context.active();
        seen.child = (await withRun({}, () => context.with(outside, tool))).spent.toolCalls;
        seen.span = trace.getActiveSpan().spanContext().spanId === run.id;
        seen.left = propagation.getActiveBaggage().getEntry("runledger.remaining.tool_calls").value;
        job = context.bind(context.active(), () => currentRun().id === run.id);
      });
      seen.bound = (await withRun({}, () => job())).value;
      print({ ...seen, calls: outer.spent.toolCalls });`,
      exportTo(backend.url),
    );
    expect(JSON.parse(stdout)).toEqual({ child: 1, span: true, left: "6", bound: true, calls: 3 });
  });
});

test("with HTTP instrumentation on, no ledger entry leaves, and other entries do", async () => {
  const [backend, thirdParty, provider] = [await testReceiver(), await testReceiver(), await testProvider()];
  const { stderr } = await runScript(
    `const { HttpInstrumentation } = await import("@opentelemetry/instrumentation-http");
    const { UndiciInstrumentation } = await import("@opentelemetry/instrumentation-undici");
    ${startHost("instrumentations: [new HttpInstrumentation(), new UndiciInstrumentation()]")}
    const http = (await import("node:module")).createRequire(process.cwd() + "/")("http");
    ${ASK}
    const callOut = async () => {
      await fetch("${thirdParty.url}");
      await new Promise((resolve) => http.get("${thirdParty.url}", (response) => resolve(response.resume())));
    };
    await context.with(propagation.extract(ROOT_CONTEXT, { baggage: "team=red,runledger.lease=7" }), async () => {
      await callOut();
      await withRun({ ceilings: { usd: 1 } }, async () => { await callOut(); await ask(); });
    });`,
    { ...exportTo(backend.url), ...provider.env },
  );
  expect(stderr).toBe("");
  const sent = [...thirdParty.requests, ...provider.requests].map(
    ({ headers }) => new Set(headers.baggage.split(/, ?/)),
  );
  expect(sent).toEqual(Array(5).fill(new Set(["team=red"])));
});
