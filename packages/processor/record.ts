import type { FileHandle } from "node:fs/promises";
import { jsonToProtobuf } from "./forward/index.ts";
import type { Payload } from "./otlp/index.ts";
import { MalformedBatchError, readBatch } from "./read/index.ts";
import { formatAddress, listenHttp, Receiver, RefusedBatch, receiveHttp } from "./receive/index.ts";

const MAX_BATCH_BYTES = 32 * 2 ** 20;
const GRACE_MS = 2000;

/** Takes spans over OTLP/HTTP on a free local port, and appends them to a file as the Collector writes protobuf. */
export async function recordSpans(file: FileHandle) {
  let spans = 0;
  let writing: Promise<unknown> = Promise.resolve();
  const receiver = new Receiver({
    id: "recorder",
    token: undefined,
    maxBatchBytes: MAX_BATCH_BYTES,
    async accept(payload) {
      const { frame, spanCount } = frameOf(payload);
      writing = writing.then(() => file.appendFile(frame));
      await writing;
      spans += spanCount;
      return { rejectedSpans: 0, errorMessage: "" };
    },
  });
  const listener = await listenHttp({ host: "127.0.0.1", port: 0 }, "", (request, response) =>
    receiveHttp(receiver, request, response),
  );
  return {
    url: `http://${formatAddress(listener.address)}/v1/traces`,
    /** Gives the number of spans in the file. Rejects if a write failed. */
    async close(): Promise<number> {
      await listener.close(GRACE_MS);
      await writing;
      return spans;
    },
  };
}

/** A batch after its length. One that could not be read back is refused, since it would spoil the whole file. */
function frameOf({ body, encoding }: Payload): { frame: Buffer; spanCount: number } {
  try {
    const batch = readBatch(body, encoding);
    batch.refuseRejected();
    if (batch.spanCount === 0) return { frame: Buffer.alloc(0), spanCount: 0 };
    const message = encoding === "json" ? jsonToProtobuf(body) : body;
    const length = Buffer.alloc(4);
    length.writeUInt32BE(message.length);
    return { frame: Buffer.concat([length, message]), spanCount: batch.spanCount };
  } catch (error) {
    throw error instanceof MalformedBatchError ? new RefusedBatch("malformed", error.message) : error;
  }
}
