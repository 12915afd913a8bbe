import { NO_SPAN, type SpanId, spanIdAt } from "../binary/index.ts";
import { type Origin, SpanDraft } from "../dialects/index.ts";
import { STATUS_ERROR } from "../otlp/index.ts";
import { MalformedBatchError, type SpanBatch } from "./batch.ts";
import { ByteCache } from "./byte-cache.ts";
import { readAttributes, readName } from "./protobuf-attributes.ts";
import { BYTES, FIXED32, FIXED64, ProtobufCursor, tag, VARINT } from "./protobuf-cursor.ts";

// The first and second fields of the envelopes: a request's ResourceSpans, their Resource and ScopeSpans,
// and those spans' scope and spans.
const FIRST = tag(1, BYTES);
const SECOND = tag(2, BYTES);
// Span
const TRACE_ID = tag(1, BYTES);
const SPAN_ID = tag(2, BYTES);
const PARENT_ID = tag(4, BYTES);
const NAME = tag(5, BYTES);
const KIND = tag(6, VARINT);
const START = tag(7, FIXED64);
const END = tag(8, FIXED64);
const ATTRIBUTE = tag(9, BYTES);
const EVENT = tag(11, BYTES);
const STATUS = tag(15, BYTES);
const FLAGS = tag(16, FIXED32);
// Event and Status
const EVENT_TIME = tag(1, FIXED64);
const EVENT_NAME = tag(2, BYTES);
const STATUS_CODE = tag(3, VARINT);

const draft = new SpanDraft();
const lastParent = { bits: Number.NaN, id: NO_SPAN };
const lastTrace = { high: Number.NaN, low: Number.NaN, id: "" };
const NO_TRACE = "0".repeat(32);
const traceIds = new ByteCache((bytes, start, end) => {
  const hex = bytes.toString("hex", start, end);
  return hex === NO_TRACE ? "" : hex;
});

/** Reads an `ExportTraceServiceRequest`, or the `TracesData` of a file, which is laid out alike. */
export function readOtlpProtobuf(bytes: Buffer, batch: SpanBatch): void {
  const cursor = new ProtobufCursor(bytes);
  try {
    each(cursor, FIRST, 0, bytes.length, (end) => readResourceSpans(cursor, end, batch));
  } catch (error) {
    if (error instanceof MalformedBatchError) throw error;
    throw cursor.malformed("a number is cut short or too long");
  }
}

/** Visits each embedded message with this tag. A pass for each field lets them come in any order. */
function each(
  cursor: ProtobufCursor,
  wanted: number,
  start: number,
  end: number,
  visit: (end: number) => void,
): void {
  cursor.pos = start;
  while (cursor.before(end)) {
    const field = cursor.varint();
    if (field === wanted) visit(cursor.endOfBytes(end));
    else cursor.pass(field, end);
  }
}

function readResourceSpans(cursor: ProtobufCursor, end: number, batch: SpanBatch): void {
  const start = cursor.pos;
  draft.clear();
  each(cursor, FIRST, start, end, (resourceEnd) => {
    while (cursor.before(resourceEnd)) {
      const field = cursor.varint();
      if (field === FIRST) readAttributes(cursor, field, resourceEnd, draft);
      else cursor.pass(field, resourceEnd);
    }
  });
  const { service, serviceVersion, labels } = draft.toOrigin();
  each(cursor, SECOND, start, end, (scopeEnd) =>
    readScopeSpans(cursor, scopeEnd, { service, serviceVersion, scope: "", labels }, batch),
  );
}

/** The scope is read first, wherever it stands, since the meaning of a span's counts can depend on it. */
function readScopeSpans(cursor: ProtobufCursor, end: number, origin: Origin, batch: SpanBatch): void {
  const start = cursor.pos;
  each(cursor, FIRST, start, end, (scopeEnd) => {
    origin.scope = readScopeName(cursor, scopeEnd);
  });
  each(cursor, SECOND, start, end, (spanEnd) => {
    readSpan(cursor, spanEnd);
    batch.take(draft, origin);
  });
}

function readScopeName(cursor: ProtobufCursor, end: number): string {
  let name = "";
  while (cursor.before(end)) {
    const field = cursor.varint();
    if (field === FIRST) name = readName(cursor, end);
    else cursor.pass(field, end);
  }
  return name;
}

function readSpan(cursor: ProtobufCursor, end: number): void {
  draft.clear();
  while (cursor.before(end)) {
    const field = cursor.varint();
    if (field === ATTRIBUTE) readAttributes(cursor, field, end, draft);
    else if (field === TRACE_ID) draft.traceId = readTraceId(cursor, end);
    else if (field === SPAN_ID) draft.id = readSpanId(cursor, end);
    else if (field === PARENT_ID) draft.parentId = readParentId(cursor, end);
    else if (field === NAME) draft.name = readName(cursor, end);
    else if (field === KIND) draft.kind = cursor.varint();
    else if (field === START) draft.startNanos = cursor.readFixed64();
    else if (field === END) draft.endNanos = cursor.readFixed64();
    else if (field === FLAGS) draft.flags = cursor.readFixed32() & 0xffff;
    else if (field === STATUS) readStatus(cursor, cursor.endOfBytes(end));
    else if (field === EVENT) readEvent(cursor, cursor.endOfBytes(end));
    else cursor.pass(field, end);
  }
}

/** Neighbours are mostly of one trace. Its id is compared as two doubles, which is exact unless one is zero. */
function readTraceId(cursor: ProtobufCursor, limit: number): string {
  const end = cursor.endOfBytes(limit);
  const start = cursor.pos;
  cursor.pos = end;
  if (end - start !== 16) return "";
  const high = cursor.dataView.getFloat64(start, true);
  const low = cursor.dataView.getFloat64(start + 8, true);
  if (high !== lastTrace.high || low !== lastTrace.low || high === 0 || low === 0) {
    lastTrace.id = traceIds.get(cursor.bytes, cursor.dataView, start, end);
    lastTrace.high = high;
    lastTrace.low = low;
  }
  return lastTrace.id;
}

function readSpanId(cursor: ProtobufCursor, limit: number): SpanId {
  const end = cursor.endOfBytes(limit);
  const start = cursor.pos;
  cursor.pos = end;
  return end - start === 8 ? spanIdAt(cursor.dataView, start) : NO_SPAN;
}

/** Likewise, siblings share one string. */
function readParentId(cursor: ProtobufCursor, limit: number): SpanId {
  const { pos } = cursor;
  const bits = cursor.bytes[pos] === 8 && pos + 9 <= limit ? cursor.dataView.getFloat64(pos + 1, true) : 0;
  if (bits !== 0 && bits === lastParent.bits) cursor.pos += 9;
  else {
    lastParent.id = readSpanId(cursor, limit);
    lastParent.bits = bits;
  }
  return lastParent.id;
}

function readStatus(cursor: ProtobufCursor, end: number): void {
  while (cursor.before(end)) {
    const field = cursor.varint();
    if (field === STATUS_CODE) draft.failed = cursor.varint() === STATUS_ERROR;
    else cursor.pass(field, end);
  }
}

function readEvent(cursor: ProtobufCursor, end: number): void {
  let name = "";
  let nanos = 0;
  while (cursor.before(end)) {
    const field = cursor.varint();
    if (field === EVENT_TIME) nanos = cursor.readFixed64();
    else if (field === EVENT_NAME) name = readName(cursor, end);
    else cursor.pass(field, end);
  }
  draft.addEvent(name, nanos);
}
