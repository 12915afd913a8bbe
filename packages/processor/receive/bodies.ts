import type { Readable } from "node:stream";
import { constants, gunzipSync } from "node:zlib";
import { RefusedBatch } from "./refused-batch.ts";

/** Three times what exporters allow themselves for a whole request. */
export const BODY_TIMEOUT_MS = 30_000;
/** A body that has been arriving for this long gives way when memory is short. */
const SLOW_MS = 5000;
/** What a chunk costs to keep, however few bytes it has. */
const CHUNK_OVERHEAD = 256;
/** The memory for all the bodies that are arriving at once. Beyond it, senders are told to try again. */
const MIN_BUDGET = 128 * 2 ** 20;

/** One request's share of the memory budget. */
export interface Claim {
  bytes: number;
}

/** Reads and inflates request bodies, within a limit for each and one memory budget for all. */
export class Bodies {
  readonly #maxBytes: number;
  #free: number;
  /** Bodies still arriving, oldest first. */
  readonly #arriving = new Set<{ since: number; refuse(refusal: RefusedBatch): void }>();

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
    this.#free = Math.max(MIN_BUDGET, 2 * maxBytes) + 2 ** 20;
  }

  /** Memory is claimed as bytes come, so a sender cannot reserve any by announcing a length. */
  read(stream: Readable, claim: Claim, announcedBytes: number): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      if (announcedBytes > this.#maxBytes) throw this.#tooLarge(`is ${announcedBytes} bytes`);
      const chunks: Buffer[] = [];
      let length = 0;
      const stop = () => {
        clearTimeout(timer);
        this.#arriving.delete(body);
        // The stream goes on flowing: a sender reads its answer only after it has written everything.
        stream.off("data", onData).off("end", onEnd).off("close", onClose);
      };
      const refuse = (refusal: RefusedBatch) => {
        stop();
        this.release(claim);
        reject(refusal);
      };
      const onData = (chunk: Buffer) => {
        length += chunk.length;
        if (length > this.#maxBytes) return refuse(this.#tooLarge(`is ${length} bytes or more`));
        if (!this.#take(claim, chunk.length + CHUNK_OVERHEAD)) return refuse(busy());
        chunks.push(chunk);
      };
      const onEnd = () => {
        stop();
        // The list is emptied because a `Set` can keep a deleted member, and so these chunks, alive until a full collection.
        const parts = chunks.splice(0);
        resolve(parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts, length));
      };
      const onClose = () =>
        refuse(new RefusedBatch("malformed", `The sender hung up after ${length} bytes.`));
      const timer = setTimeout(() => {
        refuse(new RefusedBatch("too_slow", `Only ${length} bytes came in ${BODY_TIMEOUT_MS / 1000} s.`));
      }, BODY_TIMEOUT_MS);
      const body = { since: performance.now(), refuse };
      this.#arriving.add(body);
      stream.on("data", onData).on("end", onEnd).on("close", onClose);
    });
  }

  /** Synchronous, so that only one body at a time is inflating. */
  inflate(compressed: Buffer, claim: Claim): Buffer {
    // The trailer's size is only a hint, but a true one lets the output be written in one piece.
    const hint = compressed.length < 4 ? 0 : compressed.readUInt32LE(compressed.length - 4);
    const chunkSize = Math.max(constants.Z_DEFAULT_CHUNK, hint > this.#maxBytes ? 2 ** 20 : hint + 1);
    let body: Buffer;
    try {
      body = gunzipSync(compressed, { chunkSize, maxOutputLength: this.#maxBytes });
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      if (code === "ERR_BUFFER_TOO_LARGE") throw this.#tooLarge("inflates further");
      throw new RefusedBatch("malformed", `The body is marked as gzip but does not inflate: ${message}.`);
    }
    if (!this.#take(claim, body.length)) throw busy();
    return body;
  }

  release(claim: Claim): void {
    this.#free += claim.bytes;
    claim.bytes = 0;
  }

  #take(claim: Claim, bytes: number): boolean {
    while (bytes > this.#free) {
      const [oldest] = this.#arriving;
      if (!oldest || performance.now() - oldest.since < SLOW_MS) return false;
      oldest.refuse(busy());
    }
    this.#free -= bytes;
    claim.bytes += bytes;
    return true;
  }

  #tooLarge(what: string): RefusedBatch {
    return new RefusedBatch(
      "too_large",
      `A batch may have ${this.#maxBytes} bytes and this one ${what}. Send smaller batches ` +
        "(OTEL_BSP_MAX_EXPORT_BATCH_SIZE) or raise processor.maxBatchSize.",
    );
  }
}

const busy = () => new RefusedBatch("busy", "Too many bytes are arriving at once. Try again shortly.");
