import {
  type Context,
  INVALID_SPANID,
  isSpanContextValid,
  ROOT_CONTEXT,
  type Span,
  type SpanContext,
  TraceFlags,
  type Tracer,
  type TracerProvider,
  trace,
} from "@opentelemetry/api";
import { RandomIdGenerator } from "@opentelemetry/sdk-trace";
import { BasicTracerProvider } from "@opentelemetry/sdk-trace-base";
import { ATTR } from "../../core/index.ts";
import { Copier } from "./copies.ts";
import type { Destinations } from "./export/destinations.ts";
import { SCOPE_NAME } from "./export/span-data.ts";
import { type HostProviders, serviceOf } from "./host.ts";
import type { SpanStart } from "./signatures.ts";

/** Starts spans on the host's tracer, or else on one of our own, and copies them for the processor. */
export class Spans {
  readonly #destinations: Destinations;
  readonly #providers: HostProviders;
  readonly #onHost: (provider: TracerProvider) => void;
  /** Its provider is never registered. The `OTEL_*` variables set its sampler and limits. */
  readonly #own: Tracer;
  readonly #copier: Copier | undefined;
  readonly #ids = new RandomIdGenerator();
  #host: { provider: TracerProvider; tracer: Tracer } | undefined;

  /** @param onHost Called with each provider of the host's, before its first span of ours. */
  constructor(
    destinations: Destinations,
    providers: HostProviders,
    onHost: (provider: TracerProvider) => void,
  ) {
    this.#providers = providers;
    this.#destinations = destinations;
    this.#onHost = onHost;
    this.#own = new BasicTracerProvider({ spanProcessors: destinations.toBackends }).getTracer(SCOPE_NAME);
    this.#copier = destinations.toProcessor && new Copier(destinations.toProcessor);
  }

  start(name: string, start: SpanStart, around: Context): Span {
    const hostTracer = this.#hostTracer();
    const parent = parentOf(start, around);
    const isRecorded = hostTracer || this.#destinations.toBackends.length > 0;
    const span = isRecorded
      ? this.#startOn(hostTracer, name, start, around)
      : this.startUnrecorded(name, start, around);
    if (!this.#copier) return span;

    // The processor gets every run from us, since neither a sampler nor the host's queue may lose one.
    const isRun = start.attributes[ATTR.type] === "run";
    const isSampled = (span.spanContext().traceFlags & TraceFlags.SAMPLED) !== 0;
    const hostSendsIt = hostTracer && this.#destinations.hostReachesProcessor;
    if (!isRun && (!isSampled || hostSendsIt)) return span;
    if (hostTracer) this.#destinations.nameService(() => serviceOf(span));
    return this.#copier.withCopy(span, name, start, only(parent));
  }

  /** A span that has ids and a sampling decision, and goes nowhere. The tracer's own is never ended. */
  startUnrecorded(name: string, start: SpanStart, around: Context): Span {
    const hostTracer = this.#hostTracer();
    // A host's sampler may go by attributes. Those that the `OTEL_*` variables name do not.
    const span = this.#startOn(hostTracer, name, hostTracer ? start : { ...start, attributes: {} }, around);
    return trace.wrapSpanContext(span.spanContext());
  }

  #startOn(hostTracer: Tracer | undefined, name: string, start: SpanStart, around: Context): Span {
    const parent = parentOf(start, around);
    if (!hostTracer) return this.#own.startSpan(name, start, only(parent));
    const span = hostTracer.startSpan(
      name,
      start,
      start.parent ? trace.setSpan(around, start.parent) : around,
    );
    const { spanId } = span.spanContext();
    if (spanId !== INVALID_SPANID && spanId !== parent?.spanId) return span;
    // A tracer that is switched off hands back no ids, or the parent's.
    return trace.wrapSpanContext({
      traceId: parent?.traceId ?? this.#ids.generateTraceId(),
      spanId: this.#ids.generateSpanId(),
      traceFlags: TraceFlags.NONE,
      traceState: parent?.traceState,
    });
  }

  #hostTracer(): Tracer | undefined {
    const provider = this.#providers.tracer;
    if (!provider) return undefined;
    if (this.#host?.provider !== provider) {
      this.#host = { provider, tracer: provider.getTracer(SCOPE_NAME) };
      this.#onHost(provider);
    }
    return this.#host.tracer;
  }
}

function parentOf(start: SpanStart, around: Context): SpanContext | undefined {
  const parent = start.parent?.spanContext() ?? trace.getSpanContext(around);
  return parent && isSpanContextValid(parent) ? parent : undefined;
}

/** A context with nothing else in it, so that code which suppresses tracing hides no run. */
const only = (parent: SpanContext | undefined) =>
  parent ? trace.setSpanContext(ROOT_CONTEXT, parent) : ROOT_CONTEXT;
