import {
  type Attributes,
  type Context,
  INVALID_SPANID,
  isSpanContextValid,
  type Span,
  type SpanContext,
  SpanKind,
  TraceFlags,
  type Tracer,
  type TracerProvider,
  trace,
} from "@opentelemetry/api";
import { ATTR } from "../../core/index.ts";
import { noteActivity, runHooksBeforeShutdown } from "./exit.ts";
import { destinations } from "./export/destinations.ts";
import { host } from "./host.ts";
import { newSpanId, newTraceId } from "./ids.ts";
import { RecordedSpan } from "./recorded-span.ts";
import { recording } from "./recording.ts";
import { isSampled, type Sampler, samplerFrom } from "./sampler.ts";
import { SCOPE_NAME, type SpanRecord } from "./span-record.ts";

interface SpanStart {
  kind?: SpanKind;
  /** Kept, not copied, like those given to `setAttributes`. */
  attributes: Attributes;
  /** Epoch milliseconds. */
  startTime?: number;
  /** Takes the place of the context's span. */
  parent?: Span | undefined;
}

let sampler: Sampler | undefined;
let hosts: { provider: TracerProvider; tracer: Tracer } | undefined;

function hostTracer(): Tracer | undefined {
  const registered = host().trace;
  if (!registered) return undefined;
  const provider = registered.getDelegate?.() ?? registered;
  if (hosts?.provider !== provider) {
    hosts = { provider, tracer: provider.getTracer(SCOPE_NAME) };
    runHooksBeforeShutdown(provider);
  }
  return hosts.tracer;
}

/** Starts the span of a run or step. It has valid ids of its own whether or not anything records it. */
export function startSpan(name: string, start: SpanStart, around: Context): Span {
  const active = start.parent?.spanContext() ?? trace.getSpanContext(around);
  const parent = active && isSpanContextValid(active) ? active : undefined;
  const hosted = hostTracer()?.startSpan(
    name,
    start,
    start.parent ? trace.setSpan(around, start.parent) : around,
  );
  // A tracer that is switched off hands back no ids, or the parent's.
  const hostedId = hosted?.spanContext().spanId;
  const twin = hostedId === INVALID_SPANID || hostedId === parent?.spanId ? undefined : hosted;
  const context = twin?.spanContext() ?? newSpanContext(parent, hosted === undefined);
  // The host's span is then never ended: it only lends its sampler's decision to the spans below it.
  if (!recording) return trace.wrapSpanContext(context);

  noteActivity();
  const isRun = start.attributes[ATTR.type] === "run";
  const send = destinations().route(isRun, isSampled(context), hosted !== undefined);
  if (!send) return twin ?? trace.wrapSpanContext(context);
  if (twin) destinations().nameServiceAfter(twin);
  const record: SpanRecord = {
    name,
    kind: start.kind ?? SpanKind.INTERNAL,
    traceId: context.traceId,
    spanId: context.spanId,
    traceFlags: context.traceFlags,
    traceState: context.traceState?.serialize(),
    parentSpanId: parent?.spanId,
    parentIsRemote: parent?.isRemote === true,
    startTime: start.startTime ?? Date.now(),
    endTime: 0,
    attributes: [start.attributes],
    events: [],
    status: undefined,
  };
  return new RecordedSpan(context, record, send, twin);
}

function newSpanContext(parent: SpanContext | undefined, maySample: boolean): SpanContext {
  sampler ??= samplerFrom(process.env);
  const traceId = parent?.traceId ?? newTraceId();
  const traceFlags = maySample && sampler(traceId, parent) ? TraceFlags.SAMPLED : TraceFlags.NONE;
  return { traceId, spanId: newSpanId(), traceFlags, traceState: parent?.traceState };
}
