import { asBuffer, type Payload } from "../otlp/index.ts";
import { SpanBatch } from "./batch.ts";
import { JsonCursor } from "./json-cursor.ts";
import { readOtlpJson } from "./otlp-json.ts";
import { readOtlpProtobuf } from "./otlp-protobuf.ts";

/** Bounds the memory that one request can take. The Collector's batches hold 8,192 by default. */
const MAX_SPANS = 200_000;

/** Reads the facts that runs are made of from one OTLP export request. Throws `MalformedBatchError`. */
export function readBatch(bytes: Uint8Array, encoding: Payload["encoding"]): SpanBatch {
  const buffer = asBuffer(bytes);
  const batch = new SpanBatch(MAX_SPANS);
  if (encoding === "protobuf") readOtlpProtobuf(buffer, batch);
  else if (buffer.length > 0) readOtlpJson(new JsonCursor(withoutByteOrderMark(buffer)), batch);
  return batch;
}

export const withoutByteOrderMark = (bytes: Buffer): Buffer =>
  bytes.toString("utf8", 0, 3) === "\ufeff" ? bytes.subarray(3) : bytes;
