import { createTraceState, type Link, type SpanContext } from "@opentelemetry/api";
import type { Resource } from "@opentelemetry/resources";
import type { ReadableSpan } from "@opentelemetry/sdk-trace";

/** The instrumentation scope of our spans and metrics. */
export const SCOPE_NAME = "runledger";

const instrumentationScope = { name: SCOPE_NAME };

type Ids = Omit<SpanContext, "traceState"> & { traceState: string | undefined };

const toIds = (context: SpanContext): Ids => {
  const { traceId, spanId, traceFlags, isRemote, traceState } = context;
  return { traceId, spanId, traceFlags, isRemote, traceState: traceState?.serialize() };
};

const fromIds = ({ traceId, spanId, traceFlags, isRemote, traceState }: Ids): SpanContext => ({
  traceId,
  spanId,
  traceFlags,
  isRemote,
  traceState: traceState ? createTraceState(traceState) : undefined,
});

/** An ended span without its methods, so that it can cross to another thread. */
export function toSpanData(span: ReadableSpan) {
  return {
    ids: toIds(span.spanContext()),
    parent: span.parentSpanContext && toIds(span.parentSpanContext),
    links: span.links.map((link) => ({ ...link, context: toIds(link.context) })),
    name: span.name,
    kind: span.kind,
    startTime: span.startTime,
    endTime: span.endTime,
    duration: span.duration,
    status: span.status,
    attributes: span.attributes,
    events: span.events,
    droppedAttributesCount: span.droppedAttributesCount,
    droppedEventsCount: span.droppedEventsCount,
    droppedLinksCount: span.droppedLinksCount,
  };
}

export type SpanData = ReturnType<typeof toSpanData>;

export function fromSpanData(data: SpanData, resource: Resource): ReadableSpan {
  const context = fromIds(data.ids);
  return {
    spanContext: () => context,
    parentSpanContext: data.parent && fromIds(data.parent),
    ended: true,
    resource,
    instrumentationScope,
    ...data,
    links: data.links.map((link): Link => ({ ...link, context: fromIds(link.context) })),
  };
}
