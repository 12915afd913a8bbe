import { createHash } from "node:crypto";
import { toSpanId } from "../binary/index.ts";
import { Digest, type Key, MAX_NAME_LENGTH, type SpanDraft } from "../dialects/index.ts";

/** Arrays and maps in an attribute are read to this depth. */
export const MAX_VALUE_DEPTH = 32;

const ID = /^0*[1-9a-f][0-9a-f]*$/;

const digest = new Digest();

/** A long name ends in a digest of the whole, which keeps it apart from others that begin alike. */
export function toName(text: string): string {
  if (text.length <= MAX_NAME_LENGTH) return text;
  const end = `…${createHash("sha256").update(text).digest("hex").slice(0, 12)}`;
  // The copy lets go of the long text, which a slice would keep alive.
  return Buffer.from(text.slice(0, MAX_NAME_LENGTH - end.length) + end).toString();
}

/** A trace id or span id in lower case; "" unless it is that many hex digits, not all zero. */
export function toId(text: string, digits: number): string {
  if (text.length !== digits) return "";
  if (ID.test(text)) return text;
  const lower = text.toLowerCase();
  return ID.test(lower) ? lower : "";
}

/** Gives the draft an attribute of any type, as the type that its key calls for. */
export function setAttribute(draft: SpanDraft, key: Key, value: unknown): void {
  if (value === "") draft.setEmpty(key);
  if (value === undefined || value === null || value === "") {
    draft.setNull(key);
    return;
  }
  if (key.type === "number") {
    draft.setNumber(key, typeof value === "object" ? Number.NaN : Number(value));
    return;
  }
  const text = typeof value === "string" ? value : textOf(value, key);
  if (key.type === "name") draft.setText(key, toName(text));
  else if (key.type === "traceId") draft.setText(key, toId(text, 32));
  else if (key.type === "spanId") draft.setText(key, toSpanId(toId(text, 16)));
  else if (key.type === "digest") draft.setNumber(key, digest.ofText(text).toNumber());
  else draft.setText(key, text);
}

function textOf(value: unknown, key: Key): string {
  const isList =
    key.type === "name" && Array.isArray(value) && value.every((item) => typeof item === "string");
  return isList ? value.join(",") : JSON.stringify(value);
}
