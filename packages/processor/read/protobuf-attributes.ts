import { toSpanId } from "../binary/index.ts";
import { Digest, KEYS, type Key, type SpanDraft } from "../dialects/index.ts";
import { ByteCache } from "./byte-cache.ts";
import { mayBeKey } from "./may-be-key.ts";
import { BYTES, FIXED64, type ProtobufCursor, tag, VARINT } from "./protobuf-cursor.ts";
import { MAX_VALUE_DEPTH, setAttribute, toId, toName } from "./values.ts";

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
export function readName(cursor: ProtobufCursor, limit: number): string {
  const end = cursor.endOfBytes(limit);
  const name = cursor.pos === end ? "" : names.get(cursor.bytes, cursor.dataView, cursor.pos, end);
  cursor.pos = end;
  return name;
}

/**
 * Reads a `KeyValue` into the draft, and those that follow it under the same tag. The value of a key that no
 * dialect knows is never looked at.
 */
export function readAttributes(
  cursor: ProtobufCursor,
  fieldTag: number,
  limit: number,
  draft: SpanDraft,
): void {
  const { bytes, dataView: view } = cursor;
  let end = cursor.pos - 1;
  do {
    let start = end + 2;
    end = start + (bytes[start - 1] ?? 0x80);
    if (end - start >= 0x80 || end > limit) {
      cursor.pos = start - 1;
      end = cursor.endOfBytes(limit);
      start = cursor.pos;
    }
    const keyEnd = start + 2 + (bytes[start + 1] ?? 0);
    // Every encoder writes a short key and then the value, and nothing else.
    const usual = keyEnd + 2 < end && keyEnd - start < 130 && bytes[start] === KEY && bytes[keyEnd] === VALUE;
    const valueAt = usual ? contentAt(bytes, keyEnd + 1, end) : -1;
    if (valueAt < 0) {
      cursor.pos = start;
      readAnyAttribute(cursor, end, draft);
    } else if (mayBeKey(bytes, start + 2, keyEnd)) {
      const key = keys.get(bytes, view, start + 2, keyEnd);
      if (key !== undefined && !readUsualValue(cursor, valueAt, end, key, draft)) {
        cursor.pos = valueAt;
        setAttribute(draft, key, readAnyValue(cursor, end, 0));
      }
    }
  } while (end < limit && bytes[end] === fieldTag);
  cursor.pos = end;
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
function readUsualValue(
  cursor: ProtobufCursor,
  at: number,
  end: number,
  key: Key,
  draft: SpanDraft,
): boolean {
  const { bytes, dataView: view } = cursor;
  const field = bytes[at];
  const { type } = key;
  if (type === "number") {
    if (field !== INT && field !== DOUBLE) return false;
    cursor.pos = at + 1;
    const value = field === INT ? cursor.readVarint(true) : cursor.readDouble();
    if (cursor.pos !== end) return false;
    draft.setNumber(key, value);
    return true;
  }
  const start = field === STRING ? contentAt(bytes, at + 1, end) : -1;
  if (start < 0 || start === end) return false;
  if (type === "digest") draft.setNumber(key, digest.ofBytes(view, start, end).toNumber());
  else if (type === "content") draft.setText(key, { bytes, view, start, end });
  else
    draft.setText(
      key,
      (type === "name" ? names : type === "spanId" ? spanIds : traceIds).get(bytes, view, start, end),
    );
  return true;
}

function readAnyAttribute(cursor: ProtobufCursor, end: number, draft: SpanDraft): void {
  const [name, value] = readEntry(cursor, end, 0);
  const key = KEYS.get(name);
  if (key) setAttribute(draft, key, value);
}

function readAnyValue(cursor: ProtobufCursor, end: number, depth: number): unknown {
  let value: unknown;
  while (cursor.before(end)) {
    const field = cursor.varint();
    if (field === STRING) value = readText(cursor, end, "utf8");
    else if (field === BINARY) value = readText(cursor, end, "base64");
    else if (field === BOOL) value = cursor.readBoolean();
    else if (field === INT) value = cursor.readVarint(true);
    else if (field === DOUBLE) value = cursor.readDouble();
    else if (depth === MAX_VALUE_DEPTH) cursor.pass(field, end);
    else if (field === ARRAY)
      value = readItems(cursor, end, (itemEnd) => readAnyValue(cursor, itemEnd, depth + 1));
    else if (field === MAP) {
      value = Object.fromEntries(readItems(cursor, end, (itemEnd) => readEntry(cursor, itemEnd, depth + 1)));
    } else cursor.pass(field, end);
  }
  return value;
}

function readItems<T>(cursor: ProtobufCursor, limit: number, readItem: (end: number) => T): T[] {
  const end = cursor.endOfBytes(limit);
  const items: T[] = [];
  while (cursor.before(end)) {
    const field = cursor.varint();
    if (field === ITEM) items.push(readItem(cursor.endOfBytes(end)));
    else cursor.pass(field, end);
  }
  return items;
}

function readEntry(cursor: ProtobufCursor, end: number, depth: number): [string, unknown] {
  const entry: [string, unknown] = ["", undefined];
  while (cursor.before(end)) {
    const field = cursor.varint();
    if (field === KEY) entry[0] = readText(cursor, end, "utf8");
    else if (field === VALUE) entry[1] = readAnyValue(cursor, cursor.endOfBytes(end), depth);
    else cursor.pass(field, end);
  }
  return entry;
}

function readText(cursor: ProtobufCursor, limit: number, encoding: BufferEncoding): string {
  const end = cursor.endOfBytes(limit);
  const text = cursor.bytes.toString(encoding, cursor.pos, end);
  cursor.pos = end;
  return text;
}
