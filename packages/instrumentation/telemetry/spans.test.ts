import { isSpanContextValid, ProxyTracerProvider, ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { core, tracing } from "@opentelemetry/sdk-node";
import { afterEach, expect, test, vi } from "vitest";
import { Telemetry } from "./index.ts";

const make = () => new Telemetry({ warn: expect.unreachable });
const telemetry = make();

afterEach(() => {
  trace.disable();
  vi.unstubAllEnvs();
});

const dropping = () => new tracing.BasicTracerProvider({ sampler: new tracing.AlwaysOffSampler() });

test.each([
  ["no provider", undefined, ROOT_CONTEXT],
  ["a provider that does nothing", new ProxyTracerProvider(), ROOT_CONTEXT],
  ["a sampler that drops all", dropping(), ROOT_CONTEXT],
  ["tracing suppressed", dropping(), core.suppressTracing(ROOT_CONTEXT)],
])("spans have ids of their own with %s", (_, provider, context) => {
  if (provider) trace.setGlobalTracerProvider(provider);
  const parent = telemetry.startSpan("parent", { attributes: {} }, context);
  const child = telemetry
    .startSpan("child", { attributes: {} }, trace.setSpan(context, parent))
    .spanContext();
  expect([parent.spanContext(), child].map(isSpanContextValid)).toEqual([true, true]);
  expect(child.traceId).toBe(parent.spanContext().traceId);
  expect(child.spanId).not.toBe(parent.spanContext().spanId);
});

test.each([
  ["", 0, 0],
  ["always_off", 1, 0],
  ["parentbased_always_off", 1, 1],
])("the sampler '%s' under a parent with flags %i gives flags %i", (name, traceFlags, expected) => {
  vi.stubEnv("OTEL_TRACES_SAMPLER", name);
  const parent = trace.wrapSpanContext({ traceId: "a".repeat(32), spanId: "b".repeat(16), traceFlags });
  const span = make().startSpan("step", { attributes: {}, parent }, ROOT_CONTEXT);
  expect(span.spanContext().traceFlags).toBe(expected);
});

test("the host can register its provider after our first span", () => {
  telemetry.startSpan("first", { attributes: {} }, ROOT_CONTEXT).end();
  expect(trace.setGlobalTracerProvider(dropping())).toBe(true);
});

test("after recordNothing the host gets no span, and its sampler still decides", () => {
  const telemetry = make();
  const exporter = new tracing.InMemorySpanExporter();
  const spanProcessors = [new tracing.SimpleSpanProcessor(exporter)];
  trace.setGlobalTracerProvider(new tracing.BasicTracerProvider({ spanProcessors }));
  telemetry.startSpan("before", { attributes: {} }, ROOT_CONTEXT).end();
  telemetry.recordNothing();
  const span = telemetry.startSpan("after", { attributes: {} }, ROOT_CONTEXT);
  span.end();
  expect(exporter.getFinishedSpans().map(({ name }) => name)).toEqual(["before"]);
  expect(span.spanContext().traceFlags).toBe(1);
});
