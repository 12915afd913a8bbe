import { viewOf } from "../binary/index.ts";
import type { Bytes } from "../dialects/index.ts";
import { BACKSLASH, ESCAPED } from "./json-cursor.ts";

/** The text of a string between these bytes, which a cursor has passed. */
export const textAt = (bytes: Buffer, start: number, end: number): string =>
  JSON.parse(`"${bytes.toString("utf8", start, end)}"`);

/** `JSON.parse` is the quicker for longer text. */
const MAX_UNESCAPED = 1024;
const unescaped = Buffer.alloc(MAX_UNESCAPED);
const unescapedView = viewOf(unescaped);

/** As `textAt`, but mostly in UTF-8 and with no string made. The bytes are valid until the next call. */
export function unescapedAt(bytes: Buffer, start: number, end: number): Bytes | string {
  if (end - start > MAX_UNESCAPED) return textAt(bytes, start, end);
  let length = 0;
  for (let at = start; at < end; at++) {
    let byte = bytes[at] as number;
    if (byte === BACKSLASH) byte = ESCAPED[bytes[++at] as number] as number;
    if (byte === 0) return textAt(bytes, start, end);
    unescaped[length++] = byte;
  }
  return { bytes: unescaped, view: unescapedView, start: 0, end: length };
}
