import { expect, test, vi } from "vitest";
import { readExportSettings } from "./settings.ts";

const urls = (env, warn = expect.unreachable) => {
  const { traces, processor } = readExportSettings(env, warn);
  return [traces.map((target) => target.url ?? target.kind), processor?.url];
};

test.each([
  [{}, ["http://localhost:4318/v1/traces"], undefined],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: " " }, ["http://localhost:4318/v1/traces"], undefined],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: "https://a.test/in" }, ["https://a.test/in"], undefined],
  [{ OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }, ["http://localhost:4317"], undefined],
  [
    { OTEL_EXPORTER_OTLP_PROTOCOL: "GRPC", OTEL_EXPORTER_OTLP_ENDPOINT: "a.test:1" },
    ["https://a.test:1/"],
    undefined,
  ],
  [{ OTEL_TRACES_EXPORTER: "Console, otlp" }, ["console", "http://localhost:4318/v1/traces"], undefined],
  [{ RUNLEDGER_ENDPOINT: "b.test:4318" }, [], "http://b.test:4318/v1/traces"],
  [
    { RUNLEDGER_ENDPOINT: "http://b.test/v1/traces/", OTEL_SDK_DISABLED: "true" },
    [],
    "http://b.test/v1/traces",
  ],
  [
    { RUNLEDGER_ENDPOINT: "http://localhost:9", OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:9/" },
    [],
    "http://127.0.0.1:9/v1/traces",
  ],
])("%o", (env, traces, processor) => {
  expect(urls(env)).toEqual([traces, processor]);
});

test("a bad address is named, and spans do not go to the default instead", () => {
  const warn = vi.fn();
  expect(urls({ OTEL_EXPORTER_OTLP_ENDPOINT: "ftp://a.test" }, warn)).toEqual([[], undefined]);
  expect(warn.mock.calls).toEqual([
    [expect.anything(), expect.stringContaining("OTEL_EXPORTER_OTLP_ENDPOINT is not")],
  ]);
});

test.each([
  [{ OTEL_TRACES_SAMPLER: "Always_Off" }, ["OTEL_TRACES_SAMPLER=Always_Off"]],
  [{ OTEL_TRACES_SAMPLER: "traceidratio", OTEL_TRACES_SAMPLER_ARG: "10%" }, ["OTEL_TRACES_SAMPLER_ARG=10%"]],
  [{ OTEL_TRACES_SAMPLER: "parentbased_traceidratio", OTEL_TRACES_SAMPLER_ARG: "0.1" }, []],
])("the mistakes in %o are named", (env, named) => {
  const warn = vi.fn();
  readExportSettings(env, warn);
  expect(warn.mock.calls.map(([, message]) => message.split(" ")[0])).toEqual(named);
});

test.each([
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "http://a.test" }, false],
  [{ OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: "http://a.test" }, true],
  [{ OTEL_METRICS_EXPORTER: "prometheus" }, true],
  [{ OTEL_METRICS_EXPORTER: "otlp", OTEL_SDK_DISABLED: "true" }, false],
])("metrics with %o: %s", (env, metrics) => {
  expect(readExportSettings(env, expect.unreachable).metrics).toBe(metrics);
});
