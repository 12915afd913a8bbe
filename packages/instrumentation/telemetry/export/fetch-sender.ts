import { getNumberFromEnv, getStringFromEnv, parseKeyPairsIntoRecord } from "@opentelemetry/core";
import { createLegacyOtlpBrowserExportDelegate } from "@opentelemetry/otlp-exporter-base/browser-http";
import {
  JsonTraceSerializer,
  ProtobufTraceSerializer,
  TraceExporterMetricsHelper,
} from "@opentelemetry/otlp-transformer";
import { ConsoleSpanExporter } from "@opentelemetry/sdk-trace";
import { bearer, concurrencyLimit, type Sender, spanSender } from "./sender.ts";
import type { Endpoint, Target } from "./settings.ts";

/** Exports from this thread, through the SDK's `fetch` transport. It is for runtimes that allow no other. */
export function fetchSender(target: Target): Sender {
  if (target.kind === "console") return spanSender(new ConsoleSpanExporter());
  if (target.kind !== "metrics" && target.kind !== "grpc")
    return spanSender(exporter(target), target.service);
  const needs = target.kind === "grpc" ? "gRPC needs" : "without a meter provider, they need";
  return {
    send: () => Promise.reject(new Error(`${needs} a worker thread, which this runtime does not allow`)),
  };
}

/** What the SDK's exporters are in a browser, where they read no variables. */
function exporter({ kind, url, token, otelOptions }: Endpoint) {
  const fromEnv = (name: string) => (otelOptions ? parseKeyPairsIntoRecord(getStringFromEnv(name)) : {});
  const headers = {
    ...fromEnv("OTEL_EXPORTER_OTLP_HEADERS"),
    ...fromEnv("OTEL_EXPORTER_OTLP_TRACES_HEADERS"),
    ...bearer(token),
  };
  const timeoutMillis = [
    getNumberFromEnv("OTEL_EXPORTER_OTLP_TRACES_TIMEOUT"),
    getNumberFromEnv("OTEL_EXPORTER_OTLP_TIMEOUT"),
  ].find((ms) => ms !== undefined && ms > 0 && Number.isFinite(ms));
  const json = kind === "http/json";
  return createLegacyOtlpBrowserExportDelegate(
    { url, headers, timeoutMillis, concurrencyLimit },
    json ? JsonTraceSerializer : ProtobufTraceSerializer,
    json ? "otlp_http_json_span_exporter" : "otlp_http_span_exporter",
    TraceExporterMetricsHelper,
    undefined,
    "v1/traces",
    { "Content-Type": json ? "application/json" : "application/x-protobuf" },
  );
}
