import type {
  Attributes,
  ContextManager,
  MeterProvider,
  Span,
  TextMapPropagator,
  TracerProvider,
} from "@opentelemetry/api";
import { SCOPE_NAME } from "./export/span-data.ts";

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

/** The host's providers: those that it has handed to the instrumentation, else those that it has registered. */
export class HostProviders {
  #tracer: Registry["trace"];
  #meter: MeterProvider | undefined;

  get tracer(): TracerProvider | undefined {
    const provider = this.#tracer ?? host().trace;
    return provider?.getDelegate?.() ?? provider;
  }

  get meter(): MeterProvider | undefined {
    return this.#meter ?? host().metrics;
  }

  /** A host with no provider yet hands over the API's proxy. That is ignored, so that the global one is used. */
  useTracer(provider: Registry["trace"] & TracerProvider): void {
    this.#tracer = provider.getDelegate ? undefined : provider;
  }

  /** A host with no provider yet hands over the API's no-op, known by its one meter for every name. That is ignored. */
  useMeter(provider: MeterProvider): void {
    this.#meter =
      provider.getMeter(SCOPE_NAME) === provider.getMeter(`${SCOPE_NAME}.other`) ? undefined : provider;
  }

  /** Asks them to send what they hold. Their failures are the host's to report. */
  async flush(): Promise<void> {
    const providers = [this.tracer, this.meter] as ({ forceFlush?(): unknown } | undefined)[];
    await Promise.allSettled(providers.map(async (provider) => provider?.forceFlush?.()));
  }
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
