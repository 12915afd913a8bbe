import type { PbfWriter } from "pbf";
import type { Writer } from "../binary/index.ts";

const SPAN_ATTRIBUTE = 0x4a;
const STRING = 0x0a;
const INT = 0x18;
const DOUBLE = 0x21;
/** At three bytes a character, with the longest key, this still fits in 127 bytes. */
const SHORT_TEXT = 24;

/** A span's attribute up to its value, in words of eight bytes, with its two lengths still to be filled in. */
export interface AttributeHead {
  key: string;
  words: Float64Array;
  length: number;
}

export function headOf(key: string): AttributeHead {
  const bytes = [SPAN_ATTRIBUTE, 0, 0x0a, key.length, ...Buffer.from(key), 0x12, 0];
  const padded = Buffer.concat([Buffer.from(bytes)], 8 * Math.ceil(bytes.length / 8));
  const words = Float64Array.from({ length: padded.length / 8 }, (_, i) => padded.readDoubleLE(8 * i));
  return { key, words, length: bytes.length };
}

/**
 * Writes OTLP attributes, leaving out those with no value. Most are short: their lengths take one byte each, so
 * they are written without nested calls.
 */
export class AttributeWriter {
  readonly #out: Writer;

  constructor(out: Writer) {
    this.#out = out;
  }

  count(head: AttributeHead, value: number | undefined): void {
    if (value === undefined) return;
    const start = this.#open(head, INT);
    this.#out.writeVarint(value);
    this.#close(head, start);
  }

  double(head: AttributeHead, value: number | undefined): void {
    if (value === undefined) return;
    const start = this.#open(head, DOUBLE);
    this.#out.writeDouble(value);
    this.#close(head, start);
  }

  string(head: AttributeHead, value: string): void {
    if (value.length > SHORT_TEXT) this.anyText(9, head.key, value);
    else if (value !== "") {
      const start = this.#open(head, STRING);
      this.#out.text(value);
      this.#close(head, start);
    }
  }

  /** A string or a list of them, of any length, as this field of its message. */
  anyText(field: number, key: string, value: string | string[]): void {
    this.#out.writeMessage(field, writeKeyValue, [key, value]);
  }

  #open({ words, length }: AttributeHead, valueTag: number): number {
    const start = this.#out.pos;
    const view = this.#out.room(length + 8);
    for (let i = 0; i < words.length; i++) view.setFloat64(start + 8 * i, words[i] as number, true);
    view.setUint8(start + length, valueTag);
    this.#out.pos = start + length + 1;
    return start;
  }

  #close({ length }: AttributeHead, start: number): void {
    const { buf, pos } = this.#out;
    buf[start + 1] = pos - start - 2;
    buf[start + length - 1] = pos - start - length;
  }
}

function writeKeyValue([key, value]: [string, string | string[]], out: PbfWriter): void {
  out.writeStringField(1, key);
  out.writeMessage(2, writeValue, value);
}

function writeValue(value: string | string[], out: PbfWriter): void {
  if (typeof value === "string") out.writeStringField(1, value);
  else out.writeMessage(5, writeList, value);
}

function writeList(values: string[], out: PbfWriter): void {
  for (const value of values) out.writeMessage(1, writeValue, value);
}
