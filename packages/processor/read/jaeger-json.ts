import { toSpanId } from "../binary/index.ts";
import { KEYS, SpanDraft } from "../dialects/index.ts";
import { enumNumber, SPAN_KINDS } from "../otlp/index.ts";
import type { SpanBatch } from "./batch.ts";
import { asObject, asObjects, asText, asTime, type JsonObject } from "./json-shape.ts";
import { setAttribute, toId, toName } from "./values.ts";

const draft = new SpanDraft();

/** Reads one trace as Jaeger's page and query API give it. */
export function readJaegerTrace(trace: JsonObject, batch: SpanBatch): void {
  const processes = asObject(trace.processes, "processes");
  for (const span of asObjects(trace.spans, "spans")) {
    const process = asObject(span.process ?? processes[asText(span.processID)], "process");
    draft.clear();
    readTags(process.tags);
    const resource = { ...draft.toOrigin(), service: toName(asText(process.serviceName)) };

    draft.clear();
    const tags = readTags(span.tags);
    const references = asObjects(span.references, "references").filter(
      ({ traceID }) => traceID === span.traceID,
    );
    const parent = references.find(({ refType }) => refType === "CHILD_OF") ?? references[0];
    draft.traceId = readId(span.traceID, 32);
    draft.id = toSpanId(readId(span.spanID, 16));
    draft.parentId = toSpanId(readId(parent?.spanID ?? span.parentSpanID, 16));
    draft.name = toName(asText(span.operationName));
    draft.kind = enumNumber(`SPAN_KIND_${asText(tags.get("span.kind")).toUpperCase()}`, SPAN_KINDS);
    draft.startNanos = asTime(asTime(span.startTime) * 1000);
    draft.endNanos = asTime(draft.startNanos + asTime(span.duration) * 1000);
    draft.failed = tags.get("error") === true || tags.get("otel.status_code") === "ERROR";
    for (const log of asObjects(span.logs, "logs")) {
      const event = asObjects(log.fields, "fields").find(({ key }) => key === "event");
      draft.addEvent(toName(asText(event?.value)), asTime(log.timestamp) * 1000);
    }
    const scope = toName(asText(tags.get("otel.scope.name") ?? tags.get("otel.library.name")));
    batch.take(draft, { ...resource, scope });
  }
}

/** Jaeger leaves out an id's leading zeros. */
const readId = (value: unknown, digits: number): string => toId(asText(value).padStart(digits, "0"), digits);

function readTags(list: unknown): Map<unknown, unknown> {
  const tags = new Map<unknown, unknown>();
  for (const { key: name, value } of asObjects(list, "tags")) {
    tags.set(name, value);
    const key = KEYS.get(asText(name));
    if (key && (typeof value !== "object" || value === null)) setAttribute(draft, key, value);
  }
  return tags;
}
