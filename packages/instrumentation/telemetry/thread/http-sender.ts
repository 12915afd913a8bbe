import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { ConsoleSpanExporter } from "@opentelemetry/sdk-trace";
import { bearer, concurrencyLimit, type Sender, spanSender } from "../export/sender.ts";
import type { Target } from "../export/settings.ts";

const CREDENTIALS = /^OTEL_EXPORTER_OTLP_.*(HEADERS|CERTIFICATE|KEY)$/i;

/** OTLP over HTTP, or else the console. */
export function httpSender(target: Target): Sender {
  if (!("url" in target)) return spanSender(new ConsoleSpanExporter());
  const Exporter = target.kind === "http/json" ? JsonExporter : ProtobufExporter;
  const make = () => new Exporter({ url: target.url, headers: bearer(target.token), concurrencyLimit });
  return spanSender(target.otelOptions ? make() : withoutOtelCredentials(make), target.service);
}

/** They are another backend's, and an exporter reads them as it is made. This thread has its own variables. */
function withoutOtelCredentials<T>(make: () => T): T {
  const credentials = Object.entries(process.env).filter(([name]) => CREDENTIALS.test(name));
  for (const [name] of credentials) delete process.env[name];
  try {
    return make();
  } finally {
    Object.assign(process.env, Object.fromEntries(credentials));
  }
}
