import { PbfWriter } from "pbf";
import { asBuffer, enumNumber, SPAN_KINDS, STATUS_CODES } from "../otlp/index.ts";

type Write = (pbf: PbfWriter, field: number, value: unknown) => void;
type Schema = Record<string, [field: number, write: Write]>;
type Scalar = string | number | boolean;

/** Protobuf's own libraries read no deeper. Anything below is left out, so the rest of the batch arrives. */
const MAX_DEPTH = 100;
let depth = 0;

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null;

const message =
  (schema: () => Schema): Write =>
  (pbf, field, value) => {
    if (!isObject(value) || depth >= MAX_DEPTH - 1) return;
    depth++;
    pbf.writeMessage(field, () => writeFields(pbf, schema(), value), value);
    depth--;
  };

const repeated = (schema: () => Schema): Write => {
  const write = message(schema);
  return (pbf, field, values) => {
    if (Array.isArray(values)) for (const value of values) write(pbf, field, value);
  };
};

/** A field of the wrong type is left out, as an unknown one is. */
const scalar =
  (write: (pbf: PbfWriter, field: number, value: Scalar) => void): Write =>
  (pbf, field, value) => {
    if (typeof value !== "object") write(pbf, field, value as Scalar);
  };

function toUint64(value: Scalar): bigint {
  const whole = typeof value === "string" && /^-?\d{1,20}$/.test(value) ? value : Math.trunc(Number(value));
  return typeof whole === "string" || Number.isFinite(whole) ? BigInt.asUintN(64, BigInt(whole)) : 0n;
}

const string = scalar((pbf, field, value) => pbf.writeStringField(field, `${value}`));
const bool = scalar((pbf, field, value) => pbf.writeBooleanField(field, value === true || value === "true"));
const double = scalar((pbf, field, value) => pbf.writeDoubleField(field, Number(value)));
const uint32 = scalar((pbf, field, value) => pbf.writeVarintField(field, Number(value) >>> 0));
const fixed32 = scalar((pbf, field, value) => pbf.writeFixed32Field(field, Number(value)));
const bytes = scalar((pbf, field, value) => pbf.writeBytesField(field, Buffer.from(`${value}`, "base64")));

const int64 = scalar((pbf, field, value) => {
  pbf.writeTag(field, 0);
  pbf.realloc(10);
  let rest = toUint64(value);
  for (; rest > 0x7fn; rest >>= 7n) pbf.buf[pbf.pos++] = Number(rest & 0x7fn) | 0x80;
  pbf.buf[pbf.pos++] = Number(rest);
});

const fixed64 = scalar((pbf, field, value) => {
  pbf.writeTag(field, 1);
  pbf.realloc(8);
  pbf.dataView.setBigUint64(pbf.pos, toUint64(value), true);
  pbf.pos += 8;
});

/** OTLP writes ids in hex. Protobuf's own JSON printers write base64, which has other lengths. */
const id = scalar((pbf, field, value) => {
  const text = `${value}`;
  const decoded = Buffer.from(text, text.length === 16 || text.length === 32 ? "hex" : "base64");
  // One id of another length would make a backend reject the whole batch.
  if (decoded.length === (field === 1 ? 16 : 8)) pbf.writeBytesField(field, decoded);
});

const enumeration = (names: string[]): Write =>
  scalar((pbf, field, value) => uint32(pbf, field, enumNumber(`${value}`, names)));

const keyValues = repeated(() => KEY_VALUE);
const ANY_VALUE: Schema = {
  stringValue: [1, string],
  boolValue: [2, bool],
  intValue: [3, int64],
  doubleValue: [4, double],
  arrayValue: [5, message(() => ARRAY)],
  kvlistValue: [6, message(() => KEY_VALUE_LIST)],
  bytesValue: [7, bytes],
};
const ARRAY: Schema = { values: [1, repeated(() => ANY_VALUE)] };
const KEY_VALUE_LIST: Schema = { values: [1, keyValues] };
const KEY_VALUE: Schema = { key: [1, string], value: [2, message(() => ANY_VALUE)] };

const attributesAt = (field: number): Schema => ({
  attributes: [field, keyValues],
  droppedAttributesCount: [field + 1, uint32],
});
const IDS: Schema = { traceId: [1, id], spanId: [2, id], traceState: [3, string] };
const EVENT: Schema = { timeUnixNano: [1, fixed64], name: [2, string], ...attributesAt(3) };
const LINK: Schema = { ...IDS, ...attributesAt(4), flags: [6, fixed32] };
const STATUS: Schema = {
  message: [2, string],
  code: [3, enumeration(STATUS_CODES)],
};
const SPAN: Schema = {
  ...IDS,
  parentSpanId: [4, id],
  name: [5, string],
  kind: [6, enumeration(SPAN_KINDS)],
  startTimeUnixNano: [7, fixed64],
  endTimeUnixNano: [8, fixed64],
  ...attributesAt(9),
  events: [11, repeated(() => EVENT)],
  droppedEventsCount: [12, uint32],
  links: [13, repeated(() => LINK)],
  droppedLinksCount: [14, uint32],
  status: [15, message(() => STATUS)],
  flags: [16, fixed32],
};
const SCOPE: Schema = { name: [1, string], version: [2, string], ...attributesAt(3) };
const RESOURCE = attributesAt(1);
const SCOPE_SPANS: Schema = {
  scope: [1, message(() => SCOPE)],
  instrumentationLibrary: [1, message(() => SCOPE)],
  spans: [2, repeated(() => SPAN)],
  schemaUrl: [3, string],
};
const RESOURCE_SPANS: Schema = {
  resource: [1, message(() => RESOURCE)],
  scopeSpans: [2, repeated(() => SCOPE_SPANS)],
  // Their name before OTLP 0.15, which the reader takes too.
  instrumentationLibrarySpans: [2, repeated(() => SCOPE_SPANS)],
  schemaUrl: [3, string],
};
const REQUEST: Schema = { resourceSpans: [1, repeated(() => RESOURCE_SPANS)] };

function writeFields(pbf: PbfWriter, schema: Schema, object: Record<string, unknown>): void {
  for (const key in object) {
    const name = key.includes("_") ? key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()) : key;
    const entry = Object.hasOwn(schema, name) ? schema[name] : undefined;
    entry?.[1](pbf, entry[0], object[key]);
  }
}

/** A 64-bit integer written as a bare number would lose its last digits in `JSON.parse`. */
const LONG_INTEGER = /("(?:\w{1,12}UnixNano|intValue)"\s*:\s*)(-?\d{16,20})(?=[\s,}])/g;

/** An OTLP/JSON trace request as protobuf. Unknown fields are left out. */
export function jsonToProtobuf(json: Buffer): Buffer {
  const pbf = new PbfWriter(new Uint8Array(json.length));
  depth = 0;
  writeFields(pbf, REQUEST, JSON.parse(new TextDecoder().decode(json).replace(LONG_INTEGER, '$1"$2"')));
  return asBuffer(pbf.finish());
}
