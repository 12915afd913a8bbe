export { MalformedBatchError, SpanBatch, TooManySpansError } from "./batch.ts";
export { readName } from "./protobuf-attributes.ts";
export { ProtobufCursor } from "./protobuf-cursor.ts";
export { readBatch } from "./read-batch.ts";
export { readSpanFiles, TraceFileError } from "./span-files.ts";
export { toName } from "./values.ts";
