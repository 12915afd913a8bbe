import { PbfReader } from "pbf";
import { MalformedBatchError } from "./batch.ts";

export const VARINT = 0;
export const FIXED64 = 1;
export const BYTES = 2;
export const FIXED32 = 5;

/** A field's number and wire type, as they stand before its value. */
export const tag = (field: number, wireType: number): number => (field << 3) | wireType;

/** A protobuf reader that refuses a field which runs past the end of its message. */
export class ProtobufCursor extends PbfReader {
  readonly bytes: Buffer;

  constructor(bytes: Buffer) {
    super(bytes);
    this.bytes = bytes;
  }

  /** Tags and most lengths take one byte. This much is small enough to be inlined. */
  varint(): number {
    const byte = this.bytes[this.pos] as number;
    if (!(byte < 0x80)) return this.readVarint();
    this.pos++;
    return byte;
  }

  /** Reads a length, and returns where the bytes that follow it end. */
  endOfBytes(limit: number): number {
    const end = this.varint() + this.pos;
    if (end > limit) throw this.malformed("a field is longer than the message that holds it");
    return end;
  }

  /** Moves past the value of a field that is not wanted. */
  pass(fieldTag: number, limit: number): void {
    const wireType = fieldTag & 7;
    if (fieldTag < 8) throw this.malformed("a field has the number 0");
    if (wireType === BYTES) this.pos = this.endOfBytes(limit);
    else if (wireType === VARINT) this.readVarint();
    else if (wireType === FIXED64) this.pos += 8;
    else if (wireType === FIXED32) this.pos += 4;
    else throw this.malformed(`a field has the unknown wire type ${wireType}`);
  }

  /** Whether the message that ends at `end` has another field. */
  before(end: number): boolean {
    if (this.pos > end) throw this.malformed("a message ends in the middle of a field");
    return this.pos < end;
  }

  malformed(what: string): MalformedBatchError {
    return new MalformedBatchError(
      `Not valid OTLP protobuf: ${what}, at byte ${this.pos} of ${this.length}.`,
    );
  }
}
