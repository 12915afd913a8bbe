import { expect, test } from "vitest";
import { ASK, expectOneRun, providerAndBackend } from "./hosts/example-app.ts";
import { runNode } from "./support/run-node.ts";

const PRELUDE = `
  import { registerInstrumentations } from "@opentelemetry/instrumentation";
  import { metrics, NodeSDK, tracing } from "@opentelemetry/sdk-node";
  import OpenAI from "openai";
  import { flush, meteredTool, RunledgerInstrumentation, withRun } from "runledger";
  ${ASK}
  const runledger = new RunledgerInstrumentation({ defaults: { ceilings: { usd: 0.05 } } });
  const tool = meteredTool("tool", async () => {}, { usd: 0.04 });
  const spend = async (tenant) => (await withRun({ tenant }, async () => {
    for (let n = 0; n < 3; n++) await ask(tenant + ": a long one " + n);
  })).status;`;

async function runApp(code: string) {
  const servers = await providerAndBackend();
  const { stdout, stderr } = await runNode(["--input-type=module", "-e", PRELUDE + code], {
    env: servers.env,
  });
  expect(stderr).toBe("");
  return { ...servers, printed: stdout.trim() };
}

const START_SDK = (instrumentations: string) =>
  `const sdk = new NodeSDK({ serviceName: "shop", instrumentations: [${instrumentations}] }); sdk.start();`;

test.each([
  ["in a NodeSDK", START_SDK("runledger")],
  [
    "registered before the SDK starts",
    `registerInstrumentations({ instrumentations: [runledger] }); ${START_SDK("")}`,
  ],
])("%s, it enforces its policy and the SDK exports its spans", async (_, start) => {
  const app = await runApp(`${start} console.log(await spend("acme")); await sdk.shutdown();`);
  expect(app.printed).toBe("exhausted");
  expect((await expectOneRun(app, "acme", "withRun")).usd).toBeLessThanOrEqual(0.05);
  expect(app.backend.ours("run")[0].resource["service.name"]).toBe("shop");
});

test("with no provider at all, it exports by itself", async () => {
  const app = await runApp(
    `registerInstrumentations({ instrumentations: [runledger] }); await spend("acme");`,
  );
  await expectOneRun(app, "acme", "withRun");
});

const OWN_PROVIDERS = `
  const spans = new tracing.InMemorySpanExporter();
  const tracerProvider = new tracing.BasicTracerProvider({ spanProcessors: [new tracing.BatchSpanProcessor(spans)] });
  const points = new metrics.InMemoryMetricExporter(metrics.AggregationTemporality.CUMULATIVE);
  const meterProvider = new metrics.MeterProvider({ readers: [new metrics.PeriodicExportingMetricReader({ exporter: points })] });`;
const PRINT_RECORDED = `
  await withRun({}, tool);
  await flush();
  const names = points.getMetrics().at(-1).scopeMetrics.flatMap((scope) => scope.metrics.map((metric) => metric.descriptor.name));
  console.log(spans.getFinishedSpans().length, names.sort().join());`;

test("providers that it is handed get its spans and metrics, and the global ones do not", async () => {
  const { printed, backend } = await runApp(`${START_SDK("")} ${OWN_PROVIDERS}
    registerInstrumentations({ instrumentations: [runledger], tracerProvider, meterProvider }); ${PRINT_RECORDED}`);
  expect([printed, backend.spans]).toEqual(["2 runledger.run.cost,runledger.spend", []]);
});

test("a meter provider that is registered later gets its metrics", async () => {
  const { printed } = await runApp(`${OWN_PROVIDERS}
    registerInstrumentations({ instrumentations: [runledger], tracerProvider });
    (await import("@opentelemetry/api")).metrics.setGlobalMeterProvider(meterProvider); ${PRINT_RECORDED}`);
  expect(printed).toBe("2 runledger.run.cost,runledger.spend");
});

test("while disabled it refuses and records nothing, and once enabled it does both", async () => {
  const app = await runApp(`
    const disable = registerInstrumentations({ instrumentations: [runledger] });
    disable();
    console.log(await spend("off"), (await withRun({}, async () => [await tool(), await tool()])).status);
    registerInstrumentations({ instrumentations: [runledger] });
    console.log(await spend("on"));`);
  expect(app.printed).toBe("ok ok\nexhausted");
  expect(app.provider.bill(({ prompt }) => prompt.startsWith("off")).usd).toBeGreaterThan(0.09);
  expect((await expectOneRun(app, "on", "withRun")).usd).toBeLessThanOrEqual(0.05);
  expect(new Set(app.backend.spans.map(({ traceId }) => traceId)).size).toBe(1);
});
