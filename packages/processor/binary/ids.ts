import { viewOf } from "./view-of.ts";

/**
 * A span id's eight bytes as four UTF-16 units. Ids then compare and sort as their hex does, and take a
 * quarter of the time to make, hash and write. It is never shown: `hexOf` gives its usual form.
 */
export type SpanId = string & { readonly spanId: unique symbol };

/** For an id that is absent, invalid or all zero. */
export const NO_SPAN = "" as SpanId;

function fromWords(high: number, low: number): SpanId {
  if ((high | low) === 0) return NO_SPAN;
  return String.fromCharCode(high >>> 16, high & 0xffff, low >>> 16, low & 0xffff) as SpanId;
}

const wordOf = (id: SpanId, at: number): number => (id.charCodeAt(at) << 16) | id.charCodeAt(at + 1);

export const spanIdAt = (view: DataView, at: number): SpanId =>
  fromWords(view.getInt32(at), view.getInt32(at + 4));

/** From 16 hex digits, or "". */
export const toSpanId = (hex: string): SpanId =>
  hex ? fromWords(hexWord(hex, 0), hexWord(hex, 8)) : NO_SPAN;

const HEX_VALUES = Int8Array.from({ length: 256 }, (_, code) =>
  "0123456789abcdef".indexOf(String.fromCharCode(code).toLowerCase()),
);

export function isHexAt(bytes: Uint8Array, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if ((HEX_VALUES[bytes[at] ?? 0] as number) < 0) return false;
  return true;
}

/** From the 16 hex digits at `at`; none if any is not one. */
export function spanIdOfHexAt(bytes: Uint8Array, at: number): SpanId {
  let high = 0;
  let low = 0;
  let signs = 0;
  for (let i = at; i < at + 8; i++) {
    const first = HEX_VALUES[bytes[i] as number] as number;
    const second = HEX_VALUES[bytes[i + 8] as number] as number;
    high = (high << 4) | first;
    low = (low << 4) | second;
    signs |= first | second;
  }
  return signs < 0 ? NO_SPAN : fromWords(high, low);
}

export function putSpanId(view: DataView, at: number, id: SpanId): void {
  view.setInt32(at, id ? wordOf(id, 0) : 0);
  view.setInt32(at + 4, id ? wordOf(id, 2) : 0);
}

export function hashOfSpanId(id: SpanId): number {
  const mixed = Math.imul(Math.imul(wordOf(id, 0), 0x85ebca6b) ^ wordOf(id, 2), 0xc2b2ae35);
  const folded = Math.imul(mixed ^ (mixed >>> 16), 0x85ebca6b);
  return folded ^ (folded >>> 15);
}

const scratch = Buffer.alloc(8);
const scratchView = viewOf(scratch);

export function hexOf(id: SpanId): string {
  putSpanId(scratchView, 0, id);
  return scratch.toString("hex");
}

/** The four bytes that the eight hex digits from `at` stand for. */
export function hexWord(hex: string, at: number): number {
  let word = 0;
  for (let i = at; i < at + 8; i++) {
    const code = hex.charCodeAt(i);
    word = (word << 4) | ((code & 15) + 9 * (code >> 6));
  }
  return word;
}

/** Writes the bytes of an id in hex. */
export function putHex(view: DataView, at: number, hex: string): void {
  for (let i = 0; i < hex.length; i += 8) view.setInt32(at + (i >> 1), hexWord(hex, i));
}
