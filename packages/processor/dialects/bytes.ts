import { viewOf } from "../binary/index.ts";

/** Text in UTF-8, as a range of a larger buffer. Unlike a `Buffer` of its own, it costs next to nothing to make. */
export interface Bytes {
  bytes: Buffer;
  /** Of the same memory as `bytes`. */
  view: DataView;
  start: number;
  end: number;
}

/** Up to this length, a loop is quicker than a call into the runtime. */
const SHORT = 48;
const scratch = Buffer.alloc(65_536);
const view = viewOf(scratch);

/** Whether the text has this in it, without decoding it. */
export const includes = (text: string | Bytes, part: string): boolean =>
  (typeof text === "string" ? text : text.bytes.subarray(text.start, text.end)).includes(part);

/** The bytes are valid until the next call. */
export function bytesOf(text: string): Bytes {
  if (text.length * 3 > scratch.length) {
    const bytes = Buffer.from(text);
    return { bytes, view: viewOf(bytes), start: 0, end: bytes.length };
  }
  let end = 0;
  if (text.length <= SHORT)
    for (; end < text.length && text.charCodeAt(end) < 0x80; end++) scratch[end] = text.charCodeAt(end);
  return { bytes: scratch, view, start: 0, end: end === text.length ? end : scratch.write(text) };
}
