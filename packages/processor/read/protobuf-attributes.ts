import { toSpanId } from "../binary/index.ts";
import { Digest, KEYS, type Key, type SpanDraft } from "../dialects/index.ts";
import { ByteCache } from "./byte-cache.ts";
import { mayBeKey } from "./may-be-key.ts";
import { MAX_VALUE_DEPTH, setAttribute, toId, toName } from "./values.ts";
import { BYTES, FIXED64, tag, VARINT, type Wire } from "./wire.ts";

// KeyValue
const KEY = tag(1, BYTES);
const VALUE = tag(2, BYTES);
// AnyValue
const STRING = tag(1, BYTES);
const BOOL = tag(2, VARINT);
const INT = tag(3, VARINT);
const DOUBLE = tag(4, FIXED64);
const ARRAY = tag(5, BYTES);
const MAP = tag(6, BYTES);
const BINARY = tag(7, BYTES);
// ArrayValue and KeyValueList
const ITEM = tag(1, BYTES);

const keys = new ByteCache((bytes, start, end) => KEYS.get(bytes.toString("utf8", start, end)));
const names = new ByteCache((bytes, start, end) => toName(bytes.toString("utf8", start, end)));
const traceIds = new ByteCache((bytes, start, end) => toId(bytes.toString("latin1", start, end), 32));
const spanIds = new ByteCache((bytes, start, end) =>
  toSpanId(toId(bytes.toString("latin1", start, end), 16)),
);
const digest = new Digest();

/** Reads a string field that is likely to recur. */
export function readName(wire: Wire, limit: number): string {
  const end = wire.endOfBytes(limit);
  const name = wire.pos === end ? "" : names.get(wire.bytes, wire.dataView, wire.pos, end);
  wire.pos = end;
  return name;
}

/**
 * Reads a `KeyValue` into the draft, and those that follow it under the same tag. The value of a key that no
 * dialect knows is never looked at.
 */
export function readAttributes(wire: Wire, fieldTag: number, limit: number, draft: SpanDraft): void {
  const { bytes, dataView: view } = wire;
  let end = wire.pos - 1;
  do {
    let start = end + 2;
    end = start + (bytes[start - 1] ?? 0x80);
    if (end - start >= 0x80 || end > limit) {
      wire.pos = start - 1;
      end = wire.endOfBytes(limit);
      start = wire.pos;
    }
    const keyEnd = start + 2 + (bytes[start + 1] ?? 0);
    // Every encoder writes a short key and then the value, and nothing else.
    const usual = keyEnd + 2 < end && keyEnd - start < 130 && bytes[start] === KEY && bytes[keyEnd] === VALUE;
    const valueAt = usual ? contentAt(bytes, keyEnd + 1, end) : -1;
    if (valueAt < 0) {
      wire.pos = start;
      readAnyAttribute(wire, end, draft);
    } else if (mayBeKey(bytes, start + 2, keyEnd)) {
      const key = keys.get(bytes, view, start + 2, keyEnd);
      if (key !== undefined && !readUsualValue(wire, valueAt, end, key, draft)) {
        wire.pos = valueAt;
        setAttribute(draft, key, readAnyValue(wire, end, 0));
      }
    }
  } while (end < limit && bytes[end] === fieldTag);
  wire.pos = end;
}

/** Where the content starts, if the length at `at` says that it reaches exactly to `end`; else -1. */
function contentAt(bytes: Buffer, start: number, end: number): number {
  if (bytes[start] === end - start - 1 && end - start <= 0x80) return start + 1;
  let length = 0;
  for (let at = start, shift = 0; at < end && shift < 28; shift += 7) {
    const byte = bytes[at++] as number;
    length |= (byte & 0x7f) << shift;
    if (byte < 0x80) return at + length === end ? at : -1;
  }
  return -1;
}

/** A value of the type that its key calls for is read without making a string. False for any other. */
function readUsualValue(wire: Wire, at: number, end: number, key: Key, draft: SpanDraft): boolean {
  const { bytes, dataView: view } = wire;
  const field = bytes[at];
  const { type } = key;
  if (type === "number") {
    if (field !== INT && field !== DOUBLE) return false;
    wire.pos = at + 1;
    const value = field === INT ? wire.readVarint(true) : wire.readDouble();
    if (wire.pos !== end) return false;
    draft.setNumber(key, value);
    return true;
  }
  const start = field === STRING ? contentAt(bytes, at + 1, end) : -1;
  if (start < 0 || start === end) return false;
  if (type === "digest") draft.setNumber(key, digest.ofBytes(view, start, end).toNumber());
  else if (type === "content") draft.setText(key, { view, start, end });
  else
    draft.setText(
      key,
      (type === "name" ? names : type === "spanId" ? spanIds : traceIds).get(bytes, view, start, end),
    );
  return true;
}

function readAnyAttribute(wire: Wire, end: number, draft: SpanDraft): void {
  const [name, value] = readEntry(wire, end, 0);
  const key = KEYS.get(name);
  if (key) setAttribute(draft, key, value);
}

function readAnyValue(wire: Wire, end: number, depth: number): unknown {
  let value: unknown;
  while (wire.before(end)) {
    const field = wire.varint();
    if (field === STRING) value = readText(wire, end, "utf8");
    else if (field === BINARY) value = readText(wire, end, "base64");
    else if (field === BOOL) value = wire.readBoolean();
    else if (field === INT) value = wire.readVarint(true);
    else if (field === DOUBLE) value = wire.readDouble();
    else if (depth === MAX_VALUE_DEPTH) wire.pass(field, end);
    else if (field === ARRAY)
      value = readItems(wire, end, (itemEnd) => readAnyValue(wire, itemEnd, depth + 1));
    else if (field === MAP) {
      value = Object.fromEntries(readItems(wire, end, (itemEnd) => readEntry(wire, itemEnd, depth + 1)));
    } else wire.pass(field, end);
  }
  return value;
}

function readItems<T>(wire: Wire, limit: number, readItem: (end: number) => T): T[] {
  const end = wire.endOfBytes(limit);
  const items: T[] = [];
  while (wire.before(end)) {
    const field = wire.varint();
    if (field === ITEM) items.push(readItem(wire.endOfBytes(end)));
    else wire.pass(field, end);
  }
  return items;
}

function readEntry(wire: Wire, end: number, depth: number): [string, unknown] {
  const entry: [string, unknown] = ["", undefined];
  while (wire.before(end)) {
    const field = wire.varint();
    if (field === KEY) entry[0] = readText(wire, end, "utf8");
    else if (field === VALUE) entry[1] = readAnyValue(wire, wire.endOfBytes(end), depth);
    else wire.pass(field, end);
  }
  return entry;
}

function readText(wire: Wire, limit: number, encoding: BufferEncoding): string {
  const end = wire.endOfBytes(limit);
  const text = wire.bytes.toString(encoding, wire.pos, end);
  wire.pos = end;
  return text;
}
