import type { IncomingMessage } from "node:http";
import { promisify } from "node:util";
import zlib from "node:zlib";
import { Rejected } from "./rejected.ts";

/** Above what any provider takes in one model call. */
const MAX_MEGABYTES = 128;
const MAX_BYTES = MAX_MEGABYTES * 2 ** 20;

type Decompress = (bytes: Buffer, options: { maxOutputLength: number }, done: zlib.CompressCallback) => void;

const DECOMPRESSORS = new Map<string, Decompress | undefined>([
  ["gzip", zlib.gunzip],
  ["x-gzip", zlib.gunzip],
  ["deflate", zlib.inflate],
  ["br", zlib.brotliDecompress],
  // From Node 22.15.
  ["zstd", (zlib as { zstdDecompress?: Decompress }).zstdDecompress],
]);

const tooLarge = () =>
  new Rejected(413, `a model call may have at most ${MAX_MEGABYTES} MiB, compressed or not`);

/** A model call's body, decompressed. One that cannot be read cannot be priced, and is rejected. */
export async function readBody(request: IncomingMessage): Promise<Buffer> {
  if (Number(request.headers["content-length"]) > MAX_BYTES) throw tooLarge();
  const bytes = await collect(request);
  const encoding = request.headers["content-encoding"]?.toLowerCase() || "identity";
  return encoding === "identity" ? bytes : decompress(bytes, encoding);
}

/** Past the limit the rest is discarded, so that the client can still be told why. */
function collect(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("error", reject).on("end", () => resolve(Buffer.concat(chunks.splice(0))));
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      chunks.push(chunk);
      if (size <= MAX_BYTES) return;
      chunks.length = 0;
      reject(tooLarge());
    });
  });
}

async function decompress(bytes: Buffer, encoding: string): Promise<Buffer> {
  const decompressor = DECOMPRESSORS.get(encoding);
  if (!decompressor) {
    throw new Rejected(
      415,
      `Node ${process.versions.node} cannot read a body with Content-Encoding ${encoding}. Send it plain or as gzip`,
    );
  }
  try {
    return await promisify(decompressor)(bytes, { maxOutputLength: MAX_BYTES });
  } catch (error) {
    throw error instanceof RangeError ? tooLarge() : new Rejected(400, `the body is not valid ${encoding}`);
  }
}
