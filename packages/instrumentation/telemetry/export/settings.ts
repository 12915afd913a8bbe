import type { Attributes } from "@opentelemetry/api";

/** Says a line once for each cause. */
export type Warn = (cause: string, message: string) => void;

const PROTOCOLS = ["http/protobuf", "http/json", "grpc"] as const;

/** Whoever sets one of these expects spans to arrive somewhere. */
const ASK_FOR_EXPORT = [
  "OTEL_TRACES_EXPORTER",
  "OTEL_EXPORTER_OTLP_ENDPOINT",
  "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
  "OTEL_EXPORTER_OTLP_PROTOCOL",
  "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL",
];

export interface Endpoint {
  kind: (typeof PROTOCOLS)[number];
  url: string;
  /** Whether the `OTEL_EXPORTER_OTLP_*` headers and certificates are meant for it. */
  otelOptions: boolean;
  /** Nobody asked for export. This is only where a processor on this machine would listen, and none need be there. */
  isGuess?: boolean;
  token?: string | undefined;
  /** Laid over the resource that the `OTEL_*` variables describe. */
  service?: Attributes | undefined;
}

export type SpanTarget = Endpoint | { kind: "console" };

/** Somewhere that we send to. Where metrics go, only the SDK knows. */
export type Target = SpanTarget | { kind: "metrics" };

export interface ExportSettings {
  /** Where sampled spans go when the host has no tracer provider. */
  traces: SpanTarget[];
  /** `RUNLEDGER_ENDPOINT`. */
  processor: Endpoint | undefined;
  /** The `OTEL_*` variables name the processor too, so the host's exporter is taken to reach it. */
  hostReachesProcessor: boolean;
  metrics: boolean;
  batching: { scheduledDelayMillis: number; maxExportBatchSize: number | undefined };
}

type Read = (name: string) => string | undefined;

/** Which exporters to make. The SDK reads the rest itself: sampler, limits, resource, headers and so on. */
export function readExportSettings(env: NodeJS.ProcessEnv, warn: Warn): ExportSettings {
  const read: Read = (name) => env[name]?.trim() || undefined;
  // This switches off all export but that to `RUNLEDGER_ENDPOINT`.
  const disabled = read("OTEL_SDK_DISABLED")?.toLowerCase() === "true";
  const exporters = (name: string, fallback: string) => {
    const names = (read(name) ?? fallback).toLowerCase().split(/\s*,\s*/);
    return disabled || names.includes("none") ? [] : [...new Set(names.filter(Boolean))];
  };

  const processorUrl = urlFrom(read, warn, "RUNLEDGER_ENDPOINT")?.replace(
    /(\/v1\/traces)?\/?$/,
    "/v1/traces",
  );
  const token = read("RUNLEDGER_TOKEN");
  const collectorNamed = read("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") ?? read("OTEL_EXPORTER_OTLP_ENDPOINT");
  const named = exporters(
    "OTEL_TRACES_EXPORTER",
    read("RUNLEDGER_ENDPOINT") && !collectorNamed ? "none" : "otlp",
  );
  const traces = named.flatMap((name) => traceTarget(name, read, warn) ?? []);
  const same = traces.find(
    (target): target is Endpoint => "url" in target && sameUrl(target.url, processorUrl),
  );
  const metricsByDefault = read("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT") ? "otlp" : "none";
  const positive = (name: string) => (Number(read(name)) >= 1 ? Number(read(name)) : undefined);
  checkSampler(read, warn);
  return {
    traces: traces.filter((target) => target !== same),
    processor: processorUrl
      ? { kind: "http/protobuf", url: processorUrl, otelOptions: false, ...same, token }
      : undefined,
    hostReachesProcessor: same !== undefined && collectorNamed !== undefined && token === undefined,
    metrics: exporters("OTEL_METRICS_EXPORTER", metricsByDefault).length > 0,
    batching: {
      scheduledDelayMillis: positive("OTEL_BSP_SCHEDULE_DELAY") ?? 1000,
      maxExportBatchSize: positive("OTEL_BSP_MAX_EXPORT_BATCH_SIZE"),
    },
  };
}

/** The SDK tells only a diagnostic logger of these mistakes, and few applications have one. */
function checkSampler(read: Read, warn: Warn): void {
  const name = read("OTEL_TRACES_SAMPLER");
  const ratio = Number(read("OTEL_TRACES_SAMPLER_ARG") ?? 1);
  if (name && !/^(parentbased_)?(always_on|always_off|traceidratio)$/.test(name)) {
    const known = "always_on, always_off, traceidratio or a parentbased_ form of them, in lower case";
    warn("sampler", `OTEL_TRACES_SAMPLER=${name} is not ${known}, so every trace is sampled.`);
  } else if (name?.endsWith("traceidratio") && !(ratio >= 0 && ratio <= 1)) {
    const given = `OTEL_TRACES_SAMPLER_ARG=${read("OTEL_TRACES_SAMPLER_ARG")}`;
    warn("sampler", `${given} is not a number from 0 to 1, so every trace is sampled.`);
  }
}

function traceTarget(exporter: string, read: Read, warn: Warn): SpanTarget | undefined {
  if (exporter === "console") return { kind: "console" };
  if (exporter !== "otlp") {
    warn(
      "exporter",
      `OTEL_TRACES_EXPORTER names "${exporter}", which is skipped. Use otlp, console or none.`,
    );
    return undefined;
  }
  const kind = protocolFrom(read, warn);
  const isGuess = !ASK_FOR_EXPORT.some(read);
  let url: string | undefined = kind === "grpc" ? "http://localhost:4317" : "http://localhost:4318/v1/traces";
  const scheme = kind === "grpc" ? grpcScheme(read) : "http";
  if (read("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")) {
    url = urlFrom(read, warn, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", scheme);
  } else if (read("OTEL_EXPORTER_OTLP_ENDPOINT")) {
    url = urlFrom(read, warn, "OTEL_EXPORTER_OTLP_ENDPOINT", scheme);
    if (kind !== "grpc") url = url?.replace(/\/?$/, "/v1/traces");
  }
  return url === undefined ? undefined : { kind, url, otelOptions: true, ...(isGuess && { isGuess }) };
}

/** By the specification, a gRPC endpoint with no scheme uses TLS unless it is declared insecure. */
function grpcScheme(read: Read): string {
  const insecure = read("OTEL_EXPORTER_OTLP_TRACES_INSECURE") ?? read("OTEL_EXPORTER_OTLP_INSECURE");
  return insecure?.toLowerCase() === "true" ? "http" : "https";
}

function protocolFrom(read: Read, warn: Warn): Endpoint["kind"] {
  const named = read("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") ?? read("OTEL_EXPORTER_OTLP_PROTOCOL");
  const protocol = PROTOCOLS.find((each) => each === named?.toLowerCase());
  if (named && !protocol) {
    warn(
      "protocol",
      `the OTLP protocol "${named}" is not one of ${PROTOCOLS.join(", ")}. Using http/protobuf.`,
    );
  }
  return protocol ?? "http/protobuf";
}

function urlFrom(read: Read, warn: Warn, name: string, scheme = "http"): string | undefined {
  const text = read(name);
  if (text === undefined) return undefined;
  const url = URL.parse(text.includes("://") ? text : `${scheme}://${text}`);
  if (url && /^https?:$/.test(url.protocol)) return url.href;
  warn(name, `${name} is not an HTTP address such as http://localhost:4318, so no spans are sent there.`);
  return undefined;
}

function sameUrl(one: string, other: string | undefined): boolean {
  const plain = (url: string) => url.replace("//localhost:", "//127.0.0.1:");
  return other !== undefined && plain(one) === plain(other);
}
