import { readFileSync } from "node:fs";
import { validateHeaderName, validateHeaderValue } from "node:http";
import { type ConnectionOptions, createSecureContext } from "node:tls";
import type { ForwardPolicy } from "../../core/index.ts";
import { HTTP_PATH } from "../otlp/index.ts";
import { withoutSecrets } from "../without-secrets.ts";

export interface Destination {
  /** Its address without credentials or query: its name in logs, in metrics and in the spool. */
  name: string;
  /** Always `http:` or `https:`. */
  url: URL;
  protocol: "http" | "http/protobuf" | "grpc";
  headers: Record<string, string>;
  gzip: boolean;
  tls: ConnectionOptions;
  timeoutMs: number;
  concurrency: number;
  /** When it falls further behind than this, it skips its oldest batches. */
  maxBacklogBytes: number;
}

const SCHEMES = /^(http|grpc)(s?):\/\//i;

/** Secrets stay out of the policy file, which agents read too. */
function expand(text: string): string {
  return text.replace(/\$\{(?:env:)?(\w+)\}/g, (_, name: string) => {
    const value = process.env[name]?.trim();
    if (!value) throw new Error(`the environment variable ${name} is not set`);
    return value;
  });
}

function tlsOptions({ ca, cert, key, serverName }: NonNullable<ForwardPolicy["tls"]>): ConnectionOptions {
  const read = (path: string | undefined) => (path === undefined ? undefined : readFileSync(path));
  if (!cert !== !key) throw new Error("tls.cert and tls.key go together");
  const secureContext = createSecureContext({ ca: read(ca), cert: read(cert), key: read(key) });
  return serverName ? { secureContext, servername: serverName } : { secureContext };
}

function resolve(settings: ForwardPolicy): Destination {
  const text = expand(settings.url.trim());
  const [prefix, scheme, secure] = SCHEMES.exec(text) ?? [];
  const address = prefix && `http${secure}://${text.slice(prefix.length)}`;
  if (!address || !URL.canParse(address)) {
    throw new Error("expected a URL such as http://tempo:4318, https://…, grpc://tempo:4317 or grpcs://…");
  }
  const url = new URL(address);
  const grpcScheme = scheme?.toLowerCase() === "grpc";
  // OpenTelemetry's own settings write a gRPC endpoint as http://host:4317.
  const grpcPort = url.port === "4317" && url.pathname === "/";
  const protocol = settings.protocol ?? (grpcScheme || grpcPort ? "grpc" : "http");
  if (grpcScheme && protocol !== "grpc")
    throw new Error(`its URL says gRPC and its protocol says ${protocol}`);
  if (settings.tls && !secure) throw new Error("it has tls settings, so its URL needs https:// or grpcs://");
  // Backends publish either a base, such as /otlp, or a whole path, such as /v2/trace/otlp.
  if (!/\/traces?(\/|$)/.test(url.pathname)) url.pathname = url.pathname.replace(/\/?$/, HTTP_PATH);

  const headers: Record<string, string> = { "user-agent": "runledger" };
  if (url.username || url.password) {
    const credentials = decodeURIComponent(`${url.username}:${url.password}`);
    headers.authorization = `Basic ${Buffer.from(credentials).toString("base64")}`;
    url.username = url.password = "";
  }
  for (const [name, template] of Object.entries(settings.headers ?? {})) {
    const value = expand(template);
    validateHeaderName(name);
    validateHeaderValue(name, value);
    headers[name.toLowerCase()] = value;
  }
  return {
    name: protocol === "grpc" ? url.origin.replace("http", "grpc") : url.origin + url.pathname,
    url,
    protocol,
    headers,
    gzip: settings.compression === "gzip",
    tls: settings.tls ? tlsOptions(settings.tls) : {},
    timeoutMs: settings.timeoutMs ?? 30_000,
    concurrency: settings.queue?.concurrency ?? 8,
    maxBacklogBytes: settings.queue?.maxBytes ?? Number.POSITIVE_INFINITY,
  };
}

/** One given twice counts once. Two that differ only in their headers, such as two tenants, get two names. */
export function resolveDestinations(all: readonly ForwardPolicy[]): Destination[] {
  const distinct = new Map<string, Destination>();
  const named = new Map<string, number>();
  for (const settings of all) {
    let destination: Destination;
    try {
      destination = resolve(settings);
    } catch (error) {
      throw new Error(`Cannot forward to ${withoutSecrets(settings.url)}: ${(error as Error).message}.`);
    }
    const identity = JSON.stringify([destination.name, destination.url, destination.headers]);
    if (distinct.has(identity)) continue;
    const count = (named.get(destination.name) ?? 0) + 1;
    named.set(destination.name, count);
    distinct.set(
      identity,
      count > 1 ? { ...destination, name: `${destination.name}#${count}` } : destination,
    );
  }
  return [...distinct.values()];
}
