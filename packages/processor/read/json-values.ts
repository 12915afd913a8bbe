import { ByteCache } from "./byte-cache.ts";
import { ARRAY, type JsonCursor, OBJECT, STRING } from "./json-cursor.ts";
import { textAt } from "./json-text.ts";
import { Phrases } from "./phrases.ts";
import { toName } from "./values.ts";

const fieldNames = new ByteCache((bytes, start, end) => {
  const name = toName(textAt(bytes, start, end)).replace(/_([a-z])/g, (_, letter) => letter.toUpperCase());
  // V8 keeps one copy of each property key, so comparing this with a literal takes no look at its characters.
  return Object.keys({ [name]: 0 })[0] as string;
});
const fields = new Phrases<string>();

export const names = new ByteCache((bytes, start, end) => toName(textAt(bytes, start, end)));

/** What the string that the cursor has just passed stands for. */
export const cached = <T>(cache: ByteCache<T>, { bytes, view, start, end }: JsonCursor): T =>
  cache.get(bytes, view, start, end);

/** Reads a member's name, in camel case even if it is written in snake case. */
export function readFieldName(json: JsonCursor): string {
  // A phrase has eight bytes at least. Starting one byte back makes even `"name":` long enough.
  const start = --json.pos;
  let name = fields.passExpected(json);
  if (name === undefined) {
    json.pos++;
    json.passKey();
    name = cached(fieldNames, json);
    fields.learn(json, start, name);
  }
  return name;
}

/** Passes any value, and says whether it was a string. */
export function passIsString(json: JsonCursor): boolean {
  const isString = json.peek() === STRING;
  if (isString) json.passString();
  else json.pass();
  return isString;
}

/** Reads a value that should be a string and is likely to recur. Anything else gives "". */
export const readRecurring = (json: JsonCursor, cache = names): string =>
  passIsString(json) ? cached(cache, json) : "";

/** Reads a whole number, which may be in quotes; NaN for anything else. */
export function readWhole(json: JsonCursor): number {
  const first = json.peek();
  if (first === STRING) json.passString();
  else if (first !== OBJECT && first !== ARRAY) json.passScalar();
  else {
    json.pass();
    return Number.NaN;
  }
  return passedNumber(json);
}

/** The number that the cursor has just passed, in quotes or not. */
export function passedNumber({ bytes, start, end }: JsonCursor): number {
  // In two parts, so that a time in nanoseconds is rounded only once.
  let billions = 0;
  let rest = 0;
  for (let at = start; at < end; at++) {
    const digit = (bytes[at] as number) - 0x30;
    if (digit < 0 || digit > 9) return Number(bytes.toString("latin1", start, end));
    if (end - at > 9) billions = billions * 10 + digit;
    else rest = (rest * 10 + digit) | 0;
  }
  return billions * 1e9 + rest;
}
