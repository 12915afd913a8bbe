import type {
  Attributes,
  ContextManager,
  MeterProvider,
  Span,
  TextMapPropagator,
  TracerProvider,
} from "@opentelemetry/api";

/** Where every copy of `@opentelemetry/api` 1.x keeps what the application has registered. */
export const REGISTRY: unique symbol = Symbol.for("opentelemetry.js.api.1");

export interface Registry {
  context?: ContextManager;
  trace?: TracerProvider & { getDelegate?(): TracerProvider };
  metrics?: MeterProvider;
  propagation?: TextMapPropagator;
}

const NOTHING: Registry = {};

/**
 * What the host has registered so far. Read directly, since the API hides the registry from a copy of
 * itself that is newer than the host's.
 */
export function host(): Registry {
  return (globalThis as { [REGISTRY]?: Registry })[REGISTRY] ?? NOTHING;
}

export function hostTracerProvider(): TracerProvider | undefined {
  const { trace } = host();
  return trace?.getDelegate?.() ?? trace;
}

/** Asks the host's providers to send what they hold. Their failures are the host's to report. */
export async function flushHost(): Promise<void> {
  const providers = [hostTracerProvider(), host().metrics] as ({ forceFlush?(): unknown } | undefined)[];
  await Promise.allSettled(providers.map(async (provider) => provider?.forceFlush?.()));
}

/** The attributes that name the host's service, if `span` is an SDK's and records. */
export function serviceOf(span: Span): Attributes | undefined {
  const { resource } = span as { resource?: { getRawAttributes?(): [string, unknown][] } };
  // The raw list needs no wait for detectors. Its first entry for a key is the one that counts.
  const named = resource
    ?.getRawAttributes?.()
    .filter(([key, value]) => /^(service|deployment)\./.test(key) && typeof value === "string");
  return named && (Object.fromEntries(named.reverse()) as Attributes);
}
