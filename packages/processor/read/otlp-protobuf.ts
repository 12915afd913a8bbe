import { NO_SPAN, type SpanId, spanIdAt } from "../binary/index.ts";
import { type Origin, SpanDraft } from "../dialects/index.ts";
import { STATUS_ERROR } from "../otlp/index.ts";
import { MalformedBatchError, type SpanBatch } from "./batch.ts";
import { ByteCache } from "./byte-cache.ts";
import { readAttributes, readName } from "./protobuf-attributes.ts";
import { BYTES, FIXED32, FIXED64, tag, VARINT, Wire } from "./wire.ts";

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
  const wire = new Wire(bytes);
  try {
    each(wire, FIRST, 0, bytes.length, (end) => readResourceSpans(wire, end, batch));
  } catch (error) {
    if (error instanceof MalformedBatchError) throw error;
    throw wire.malformed("a number is cut short or too long");
  }
}

/** Visits each embedded message with this tag. A pass for each field lets them come in any order. */
function each(wire: Wire, wanted: number, start: number, end: number, visit: (end: number) => void): void {
  wire.pos = start;
  while (wire.before(end)) {
    const field = wire.varint();
    if (field === wanted) visit(wire.endOfBytes(end));
    else wire.pass(field, end);
  }
}

function readResourceSpans(wire: Wire, end: number, batch: SpanBatch): void {
  const start = wire.pos;
  draft.clear();
  each(wire, FIRST, start, end, (resourceEnd) => {
    while (wire.before(resourceEnd)) {
      const field = wire.varint();
      if (field === FIRST) readAttributes(wire, field, resourceEnd, draft);
      else wire.pass(field, resourceEnd);
    }
  });
  const { service, serviceVersion, labels } = draft.toOrigin();
  each(wire, SECOND, start, end, (scopeEnd) =>
    readScopeSpans(wire, scopeEnd, { service, serviceVersion, scope: "", labels }, batch),
  );
}

/** The scope is read first, wherever it stands, since the meaning of a span's counts can depend on it. */
function readScopeSpans(wire: Wire, end: number, origin: Origin, batch: SpanBatch): void {
  const start = wire.pos;
  each(wire, FIRST, start, end, (scopeEnd) => {
    origin.scope = readScopeName(wire, scopeEnd);
  });
  each(wire, SECOND, start, end, (spanEnd) => {
    readSpan(wire, spanEnd);
    batch.take(draft, origin);
  });
}

function readScopeName(wire: Wire, end: number): string {
  let name = "";
  while (wire.before(end)) {
    const field = wire.varint();
    if (field === FIRST) name = readName(wire, end);
    else wire.pass(field, end);
  }
  return name;
}

function readSpan(wire: Wire, end: number): void {
  draft.clear();
  while (wire.before(end)) {
    const field = wire.varint();
    if (field === ATTRIBUTE) readAttributes(wire, field, end, draft);
    else if (field === TRACE_ID) draft.traceId = readTraceId(wire, end);
    else if (field === SPAN_ID) draft.id = readSpanId(wire, end);
    else if (field === PARENT_ID) draft.parentId = readParentId(wire, end);
    else if (field === NAME) draft.name = readName(wire, end);
    else if (field === KIND) draft.kind = wire.varint();
    else if (field === START) draft.startNanos = wire.readFixed64();
    else if (field === END) draft.endNanos = wire.readFixed64();
    else if (field === FLAGS) draft.flags = wire.readFixed32() & 0xffff;
    else if (field === STATUS) readStatus(wire, wire.endOfBytes(end));
    else if (field === EVENT) readEvent(wire, wire.endOfBytes(end));
    else wire.pass(field, end);
  }
}

/** Neighbours are mostly of one trace. Equal doubles have equal bytes, zeros aside. */
function readTraceId(wire: Wire, limit: number): string {
  const end = wire.endOfBytes(limit);
  const start = wire.pos;
  wire.pos = end;
  if (end - start !== 16) return "";
  const high = wire.dataView.getFloat64(start, true);
  const low = wire.dataView.getFloat64(start + 8, true);
  if (high !== lastTrace.high || low !== lastTrace.low || high === 0 || low === 0) {
    lastTrace.id = traceIds.get(wire.bytes, wire.dataView, start, end);
    lastTrace.high = high;
    lastTrace.low = low;
  }
  return lastTrace.id;
}

function readSpanId(wire: Wire, limit: number): SpanId {
  const end = wire.endOfBytes(limit);
  const start = wire.pos;
  wire.pos = end;
  return end - start === 8 ? spanIdAt(wire.dataView, start) : NO_SPAN;
}

/** Likewise, siblings share one string. */
function readParentId(wire: Wire, limit: number): SpanId {
  const { pos } = wire;
  const bits = wire.bytes[pos] === 8 && pos + 9 <= limit ? wire.dataView.getFloat64(pos + 1, true) : 0;
  if (bits !== 0 && bits === lastParent.bits) wire.pos += 9;
  else {
    lastParent.id = readSpanId(wire, limit);
    lastParent.bits = bits;
  }
  return lastParent.id;
}

function readStatus(wire: Wire, end: number): void {
  while (wire.before(end)) {
    const field = wire.varint();
    if (field === STATUS_CODE) draft.failed = wire.varint() === STATUS_ERROR;
    else wire.pass(field, end);
  }
}

function readEvent(wire: Wire, end: number): void {
  let name = "";
  let nanos = 0;
  while (wire.before(end)) {
    const field = wire.varint();
    if (field === EVENT_TIME) nanos = wire.readFixed64();
    else if (field === EVENT_NAME) name = readName(wire, end);
    else wire.pass(field, end);
  }
  draft.addEvent(name, nanos);
}
