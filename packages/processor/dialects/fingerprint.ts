import type { Content } from "./attributes.ts";
import { type Bytes, bytesOf } from "./bytes.ts";
import { Digest } from "./digest.ts";

const digest = new Digest();
const key = new Digest();
let keyedFor = "";

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const SPACE = 0x20;
/** Deeper JSON is hashed as plain text. */
const MAX_DEPTH = 256;
/** For each open object: the hash up to its brace and the sum of its members', in two lanes each. */
const objects = new Int32Array(4 * MAX_DEPTH);
/** For each open object: how many arrays were open in its parent. */
const arraysAround = new Int32Array(MAX_DEPTH);

/**
 * A digest of a tool's arguments or result, keyed by trace. As with `canonicalText`, the spacing of JSON and
 * the order of its keys make no difference, but this is one pass over the bytes and builds nothing.
 */
export function fingerprint(content: Content, traceId: string): number {
  if (content === "") return 0;
  const given = typeof content === "function" ? content() : content;
  const { view, start, end } = typeof given === "string" ? bytesOf(given) : given;
  let first = start;
  while (first < end - 1 && view.getUint8(first) <= SPACE) first++;
  const json = view.getUint8(first) === OPEN_OBJECT || view.getUint8(first) === OPEN_ARRAY;
  if (!json || !digestJson(view, first, end)) digest.ofBytes(view, start, end);
  return keyedBy(traceId);
}

/** As `fingerprint`, for text that is equal only if every byte is. It is much quicker on JSON. */
export function exactFingerprint(text: string | Bytes, traceId: string): number {
  if (text === "") return 0;
  if (typeof text === "string") digest.ofText(text);
  else digest.ofBytes(text.view, text.start, text.end);
  return keyedBy(traceId);
}

function keyedBy(traceId: string): number {
  if (traceId !== keyedFor) {
    keyedFor = traceId;
    // Logged spans hold fingerprints, so how the key is made never changes.
    key.reset();
    for (let i = 0; i < traceId.length; i++) key.add(traceId.charCodeAt(i));
    key.add(traceId.length);
  }
  return digest.add(key.high).add(key.low).toNumber();
}

/** Members are hashed alone and summed, so their order is lost. False unless it is one bracketed value. */
function digestJson(view: DataView, first: number, end: number): boolean {
  let depth = 0;
  let arrays = 0;
  digest.reset();
  for (let at = first; at < end; at++) {
    const byte = view.getUint8(at);
    if (depth === 0 && arrays === 0 && at > first && byte > SPACE) return false;
    if (byte === QUOTE) {
      at = digestString(view, at, end);
    } else if (byte === OPEN_OBJECT) {
      if (depth === MAX_DEPTH) return false;
      const frame = 4 * depth;
      objects[frame] = digest.high;
      objects[frame + 1] = digest.low;
      objects[frame + 2] = objects[frame + 3] = 0;
      arraysAround[depth++] = arrays;
      arrays = 0;
      digest.reset();
    } else if (byte === CLOSE_OBJECT || (byte === COMMA && depth > 0 && arrays === 0)) {
      if (depth === 0) return false;
      const frame = 4 * (depth - 1);
      const high = ((objects[frame + 2] as number) + digest.high) | 0;
      const low = ((objects[frame + 3] as number) + digest.low) | 0;
      objects[frame + 2] = high;
      objects[frame + 3] = low;
      digest.reset();
      if (byte === COMMA) continue;
      digest
        .reset(objects[frame], objects[frame + 1])
        .add(OPEN_OBJECT)
        .add(high)
        .add(low);
      arrays = arraysAround[--depth] as number;
    } else if (byte > SPACE) {
      if (byte === OPEN_ARRAY) arrays++;
      else if (byte === CLOSE_ARRAY) arrays--;
      digest.add(byte);
    }
  }
  return depth === 0 && arrays === 0;
}

/** Takes in the string that opens at `start`, four bytes at a time, and returns where it closes. */
function digestString(view: DataView, start: number, end: number): number {
  let word = QUOTE;
  let at = start + 1;
  for (let escaped = false; at < end; at++) {
    const byte = view.getUint8(at);
    if (byte === QUOTE && !escaped) break;
    escaped = byte === BACKSLASH && !escaped;
    if (((at - start) & 3) === 0) digest.add(word);
    word = (word << 8) | byte;
  }
  digest.add(word).add(at - start);
  return at;
}

/** A digest as a step's fingerprint: eight printable characters, or "" for none. */
export function fingerprintText(value: number): string {
  if (value === 0) return "";
  const low = value >>> 0;
  const high = Math.floor(value / 2 ** 24) & 0xffffff;
  const letter = (bits: number): number => 0x3f + (bits & 0x3f);
  return String.fromCharCode(
    letter(high >> 18),
    letter(high >> 12),
    letter(high >> 6),
    letter(high),
    letter(low >> 18),
    letter(low >> 12),
    letter(low >> 6),
    letter(low),
  );
}
