import { toSpanId } from "../binary/index.ts";
import { Digest, KEYS, type Key, type SpanDraft } from "../dialects/index.ts";
import { ByteCache } from "./byte-cache.ts";
import { ARRAY, type JsonCursor, OBJECT, STRING } from "./json-cursor.ts";
import { asObject, asObjects, asText, type JsonObject } from "./json-shape.ts";
import { textAt, unescapedAt } from "./json-text.ts";
import { cached, names, passedNumber, passIsString, readFieldName } from "./json-values.ts";
import { Phrases } from "./phrases.ts";
import { MAX_VALUE_DEPTH, setAttribute, toId } from "./values.ts";

/** What an attribute says before its value. */
interface Opening {
  key: Key | undefined;
  type: string;
}

const NINE = 0x39;

const keys = new ByteCache((bytes, start, end) => KEYS.get(textAt(bytes, start, end)));
const traceIds = new ByteCache((bytes, start, end) => toId(textAt(bytes, start, end), 32));
const spanIds = new ByteCache((bytes, start, end) => toSpanId(toId(textAt(bytes, start, end), 16)));
const openings = new Phrases<Opening>();
const digest = new Digest();

export function readAttributes(json: JsonCursor, draft: SpanDraft): void {
  for (let more = json.enter(ARRAY, "attributes"); more; more = json.more(ARRAY)) {
    const start = json.pos;
    const opening = openings.passExpected(json) ?? readOpening(json);
    if (opening && readUsualValue(json, opening, draft)) continue;
    json.pos = start;
    readAnyAttribute(json, draft);
  }
}

/** Reads `{"key":"…","value":{"…Value":`, which is how exporters begin an attribute. Undefined for anything else. */
function readOpening(json: JsonCursor): Opening | undefined {
  const start = json.pos;
  if (!json.enter(OBJECT, "attributes") || readFieldName(json) !== "key" || !passIsString(json))
    return undefined;
  const key = cached(keys, json);
  if (!json.more(OBJECT) || readFieldName(json) !== "value") return undefined;
  if (json.peek() !== OBJECT || !json.enter(OBJECT, "value")) return undefined;
  const opening = { key, type: readFieldName(json) };
  openings.learn(json, start, opening);
  return opening;
}

/** Reads a string, a number or a value that no dialect wants, and the attribute's end. False for anything else. */
function readUsualValue(json: JsonCursor, { key, type }: Opening, draft: SpanDraft): boolean {
  const first = json.peek();
  const isNumber = type === "intValue" || type === "doubleValue";
  // Only a number begins with a byte up to "9": `true`, `null`, lists and objects begin with higher ones.
  const isUsual = first === STRING ? isNumber || type === "stringValue" : isNumber && first <= NINE;
  if (key && !isUsual) return false;
  passIsString(json);
  if (json.more(OBJECT) || json.more(OBJECT)) return false;
  if (!key) return true;
  if (!isNumber) setString(json, key, draft);
  else if (key.type === "number") draft.setNumber(key, passedNumber(json));
  else setAttribute(draft, key, passedNumber(json));
  return true;
}

function setString(json: JsonCursor, key: Key, draft: SpanDraft): void {
  const { bytes, view, start, end, escaped } = json;
  const { type } = key;
  if (start === end) setAttribute(draft, key, "");
  else if (type === "name") draft.setText(key, cached(names, json));
  else if (type === "traceId") draft.setText(key, cached(traceIds, json));
  else if (type === "spanId") draft.setText(key, cached(spanIds, json));
  else if (type === "content")
    draft.setText(key, escaped ? () => unescapedAt(bytes, start, end) : { bytes, view, start, end });
  else if (type === "digest" && !escaped) draft.setNumber(key, digest.ofBytes(view, start, end).toNumber());
  else setAttribute(draft, key, textAt(bytes, start, end));
}

function readAnyAttribute(json: JsonCursor, draft: SpanDraft): void {
  let key: Key | undefined;
  let valueAt = -1;
  for (let more = json.enter(OBJECT, "attributes"); more; more = json.more(OBJECT)) {
    const field = readFieldName(json);
    if (field === "value") valueAt = json.pos;
    const isKey = field === "key" && json.peek() === STRING;
    json.pass();
    if (isKey) key = cached(keys, json);
  }
  if (!key) return;
  if (valueAt < 0) {
    draft.setNull(key);
    return;
  }
  const end = json.pos;
  json.pos = valueAt;
  setAttribute(draft, key, fromAnyValue(json.value(), 0));
  json.pos = end;
}

function fromAnyValue(value: unknown, depth: number): unknown {
  const any = asObject(value, "value");
  const text = any.stringValue ?? any.string_value;
  if (typeof text === "string") return text;
  const number = any.intValue ?? any.doubleValue ?? any.int_value ?? any.double_value;
  if (typeof number === "number" || typeof number === "string") return Number(number);
  const other = any.boolValue ?? any.bool_value ?? any.bytesValue ?? any.bytes_value;
  if (typeof other === "boolean" || typeof other === "string") return other;
  if (depth === MAX_VALUE_DEPTH) return undefined;
  const array = any.arrayValue ?? any.array_value;
  if (array) return itemsOf(array).map((item) => fromAnyValue(item, depth + 1));
  const map = any.kvlistValue ?? any.kvlist_value;
  if (!map) return undefined;
  return Object.fromEntries(
    itemsOf(map).map((item) => [asText(item.key), fromAnyValue(item.value, depth + 1)]),
  );
}

const itemsOf = (list: unknown): JsonObject[] => asObjects(asObject(list, "value").values, "values");
