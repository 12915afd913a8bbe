import { NO_SPAN, type SpanId, spanIdOfHexAt, toSpanId } from "../binary/index.ts";
import { NO_LABELS, type Origin, SpanDraft } from "../dialects/index.ts";
import { enumNumber, SPAN_KINDS, STATUS_CODES, STATUS_ERROR } from "../otlp/index.ts";
import type { SpanBatch } from "./batch.ts";
import { ByteCache } from "./byte-cache.ts";
import { readAttributes } from "./json-attributes.ts";
import { ARRAY, type JsonCursor, OBJECT, STRING } from "./json-cursor.ts";
import { asTime } from "./json-shape.ts";
import { textAt } from "./json-text.ts";
import { passIsString, readFieldName, readRecurring, readWhole } from "./json-values.ts";
import { toId } from "./values.ts";

const draft = new SpanDraft();
const traceIds = new ByteCache((bytes, start, end) => decodeId(textAt(bytes, start, end), 32));

const decodeId = (text: string, digits: number): string =>
  toId(text.endsWith("=") ? Buffer.from(text, "base64").toString("hex") : text, digits);

/** Reads the members of an object that `read` wants, which it says by returning true. */
function members(json: JsonCursor, name: string, read: (field: string) => boolean): void {
  for (let more = json.enter(OBJECT, name); more; more = json.more(OBJECT)) {
    if (!read(readFieldName(json))) json.pass();
  }
}

/** Reads the one member of an object that is wanted. */
function member(json: JsonCursor, name: string, wanted: string, read: () => void): void {
  members(json, name, (field) => {
    if (field === wanted) read();
    return field === wanted;
  });
}

function items(json: JsonCursor, name: string, read: () => void): void {
  for (let more = json.enter(ARRAY, name); more; more = json.more(ARRAY)) read();
}

export function readOtlpJson(json: JsonCursor, batch: SpanBatch): void {
  if (json.peek() !== OBJECT) throw json.unexpected("an object");
  member(json, "request", "resourceSpans", () =>
    items(json, "resourceSpans", () => readResourceSpans(json, batch)),
  );
  json.finish();
}

/**
 * Reads one `ResourceSpans`. It also takes what a plain protobuf-to-JSON library writes, as files often
 * are: base64 ids, enums by name and fields in snake case.
 */
export function readResourceSpans(json: JsonCursor, batch: SpanBatch): void {
  // The resource may come after its spans.
  const origins: Origin[] = [];
  let resource: Origin | undefined;
  members(json, "resourceSpans", (field) => {
    if (field === "resource") {
      draft.clear();
      member(json, field, "attributes", () => readAttributes(json, draft));
      resource = draft.toOrigin();
    } else if (field === "scopeSpans" || field === "instrumentationLibrarySpans") {
      items(json, field, () => {
        const before = batch.spans.length;
        const origin = readScopeSpans(json, batch);
        if (batch.spans.length > before) origins.push(origin);
      });
    } else return false;
    return true;
  });
  for (const origin of origins) Object.assign(origin, resource, { scope: origin.scope });
}

/** Spans that come before their scope are read after it, since the meaning of their counts can depend on it. */
function readScopeSpans(json: JsonCursor, batch: SpanBatch): Origin {
  const origin = { service: "", serviceVersion: "", scope: "", labels: NO_LABELS };
  const readSpans = () =>
    items(json, "spans", () => {
      readSpan(json);
      batch.take(draft, origin);
    });
  let hasScope = false;
  const earlySpans: number[] = [];
  members(json, "scopeSpans", (field) => {
    if (field === "scope" || field === "instrumentationLibrary") {
      hasScope = true;
      member(json, field, "name", () => {
        origin.scope = readRecurring(json);
      });
      return true;
    }
    if (field !== "spans") return false;
    if (hasScope) readSpans();
    else earlySpans.push(json.pos);
    return hasScope;
  });
  const end = json.pos;
  for (json.pos of earlySpans) readSpans();
  json.pos = end;
  return origin;
}

function readSpan(json: JsonCursor): void {
  draft.clear();
  for (let more = json.enter(OBJECT, "spans"); more; more = json.more(OBJECT)) {
    const field = readFieldName(json);
    if (field === "traceId") draft.traceId = readRecurring(json, traceIds);
    else if (field === "spanId") draft.id = readSpanId(json);
    else if (field === "parentSpanId") draft.parentId = readSpanId(json);
    else if (field === "name") draft.name = readRecurring(json);
    else if (field === "kind") draft.kind = readEnum(json, SPAN_KINDS);
    else if (field === "startTimeUnixNano") draft.startNanos = asTime(readWhole(json));
    else if (field === "endTimeUnixNano") draft.endNanos = asTime(readWhole(json));
    else if (field === "attributes") readAttributes(json, draft);
    else if (field === "status") readStatus(json);
    else if (field === "flags") draft.flags = readWhole(json) & 0xffff;
    else if (field === "events") readEvents(json);
    else json.pass();
  }
}

function readSpanId(json: JsonCursor): SpanId {
  if (!passIsString(json)) return NO_SPAN;
  const { bytes, start, end } = json;
  return (
    (end - start === 16 && spanIdOfHexAt(bytes, start)) || toSpanId(decodeId(textAt(bytes, start, end), 16))
  );
}

const readEnum = (json: JsonCursor, names: string[]): number =>
  json.peek() === STRING ? enumNumber(readRecurring(json), names) : readWhole(json) | 0;

function readStatus(json: JsonCursor): void {
  for (let more = json.enter(OBJECT, "status"); more; more = json.more(OBJECT)) {
    if (readFieldName(json) === "code") draft.failed = readEnum(json, STATUS_CODES) === STATUS_ERROR;
    else json.pass();
  }
}

function readEvents(json: JsonCursor): void {
  for (let more = json.enter(ARRAY, "events"); more; more = json.more(ARRAY)) readEvent(json);
}

function readEvent(json: JsonCursor): void {
  let name = "";
  let nanos = 0;
  members(json, "events", (field) => {
    if (field === "name") name = readRecurring(json);
    else if (field === "timeUnixNano") nanos = asTime(readWhole(json));
    else return false;
    return true;
  });
  draft.addEvent(name, nanos);
}
