import { PbfReader } from "pbf";
import { MalformedBatchError, SpanBatch } from "./batch.ts";
import { readOtlpProtobuf } from "./otlp-protobuf.ts";
import { MAX_PIECE_BYTES, tooLarge } from "./pieces.ts";

const RESOURCE_SPANS = 0x0a;
/** A tag and a length of up to five bytes, or a length of four. */
const HEAD_BYTES = 6;

/**
 * Reads a file of OTLP protobuf, a chunk at a time: requests end to end, or each after its length in four
 * bytes, as the Collector's file exporter writes them.
 */
export class ProtobufFile {
  #parts: Buffer[] = [];
  #size = 0;
  #needed = 1;
  #offset = 0;

  get place(): string {
    return `, in the message at byte ${this.#offset}`;
  }

  read(chunk: Buffer): SpanBatch {
    this.#parts.push(chunk);
    this.#size += chunk.length;
    const batch = new SpanBatch();
    if (this.#size < this.#needed) return batch;
    let bytes = Buffer.concat(this.#parts);
    for (;;) {
      const { start, end } = frameOf(bytes);
      if (end > MAX_PIECE_BYTES) throw tooLarge();
      this.#needed = end;
      if (end > bytes.length) break;
      readOtlpProtobuf(bytes.subarray(start, end), batch);
      batch.refuseRejected();
      this.#offset += end;
      bytes = bytes.subarray(end);
    }
    this.#parts = [bytes];
    this.#size = bytes.length;
    return batch;
  }

  end(): void {
    if (this.#size > 0) throw new MalformedBatchError("The file ends in the middle of a message.");
  }
}

/** Where the first message lies. It ends past the bytes when too few have come to tell. */
function frameOf(bytes: Buffer): { start: number; end: number } {
  const head = Buffer.alloc(2 * HEAD_BYTES);
  bytes.copy(head, 0, 0, HEAD_BYTES);
  if (head[0] !== RESOURCE_SPANS) return { start: 4, end: 4 + head.readUInt32BE() };
  const reader = new PbfReader(head.subarray(1));
  return { start: 0, end: reader.readVarint() + reader.pos + 1 };
}
