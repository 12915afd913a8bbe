import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { MalformedBatchError, type SpanBatch } from "./batch.ts";
import { JsonFile } from "./json-file.ts";
import { ProtobufFile } from "./protobuf-file.ts";
import { withoutByteOrderMark } from "./read-batch.ts";

/** A trace file cannot be read. The message names the file, the place in it and the cause. */
export class TraceFileError extends Error {
  override name = "TraceFileError";
}

const STDIN = "-";
/** These choose among a folder's files. A file's format is told from its content. */
const EXTENSIONS = ["json", "jsonl", "ndjson", "otlp", "pb", "binpb", "bin", "proto", "protobuf"];
const TRACE_FILE = new RegExp(`\\.(${EXTENSIONS.join("|")})(\\.gz)?$`, "i");
const CHUNK_BYTES = 1 << 20;
const SNIFFED_BYTES = 512;

/** The spans of files, of the trace files in folders, and of standard input for `-`. */
export async function* readSpanFiles(
  paths: readonly string[],
  onProgress?: (bytesRead: number, bytesTotal: number) => void,
): AsyncGenerator<SpanBatch> {
  const files = (await Promise.all(paths.map(filesAt))).flat();
  const total = files.reduce((sum, { size }) => sum + size, 0);
  let done = 0;
  async function* chunksOf(path: string): AsyncGenerator<Buffer> {
    const stream = path === STDIN ? process.stdin : createReadStream(path, { highWaterMark: CHUNK_BYTES });
    for await (const chunk of stream) {
      done += chunk.length;
      onProgress?.(done, done > total ? 0 : total);
      yield chunk;
    }
  }
  for (const { path } of files) yield* readFile(path === STDIN ? "standard input" : path, chunksOf(path));
}

async function filesAt(path: string): Promise<{ path: string; size: number }[]> {
  if (path === STDIN) return [{ path, size: 0 }];
  const found = await stat(path).catch((error) => {
    throw cannotRead(path, error);
  });
  if (!found.isDirectory()) return [{ path, size: found.size }];
  const names = await readdir(path, { recursive: true }).catch((error) => {
    throw cannotRead(path, error);
  });
  const files = [];
  for (const name of names.sort()) {
    // Hidden files include the copies that macOS puts in an archive.
    if (!TRACE_FILE.test(name) || /(^|[\\/])\./.test(name)) continue;
    const file = await stat(join(path, name)).catch(() => undefined);
    if (file?.isFile()) files.push({ path: join(path, name), size: file.size });
  }
  if (files.length > 0) return files;
  throw new TraceFileError(
    `${path} holds no trace files (${EXTENSIONS.map((each) => `.${each}`).join(", ")}, also as .gz).`,
  );
}

async function* readFile(name: string, source: AsyncIterable<Buffer>): AsyncGenerator<SpanBatch> {
  let file: JsonFile | ProtobufFile | undefined;
  try {
    let { head, rest } = await peek(source);
    if (head[0] === 0x1f && head[1] === 0x8b) {
      const gunzip = createGunzip({ chunkSize: CHUNK_BYTES });
      ({ head, rest } = await peek(pipeline(Readable.from(joined(head, rest)), gunzip, () => {})));
    }
    head = withoutByteOrderMark(head);
    file = readerFor(head);
    for await (const chunk of joined(head, rest)) yield file.read(chunk);
    file.end();
  } catch (error) {
    if (!(error instanceof MalformedBatchError)) throw cannotRead(name, error as Error);
    throw new TraceFileError(`${name}${file?.place ?? ""}: ${error.message}`);
  }
}

/** JSON has no control bytes but spacing, and OTLP protobuf has them within its first few fields. */
function readerFor(head: Buffer): JsonFile | ProtobufFile {
  const start = head.subarray(0, SNIFFED_BYTES);
  if (start.every((byte) => byte >= 0x20 || byte === 0x09 || byte === 0x0a || byte === 0x0d))
    return new JsonFile();
  if (/^(\xff\xfe|\xfe\xff|[[{]\0|\0[[{]\0)/.test(start.toString("latin1"))) {
    throw new MalformedBatchError("This looks like UTF-16 text. Save it as UTF-8.");
  }
  if ((head[0] as number) <= 0x0a) return new ProtobufFile();
  throw new MalformedBatchError("This is neither JSON nor OTLP protobuf, plain or gzipped.");
}

async function peek(source: AsyncIterable<Buffer>): Promise<{ head: Buffer; rest: AsyncIterable<Buffer> }> {
  const chunks = source[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  while (head.length < SNIFFED_BYTES) {
    const next = await chunks.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  return { head, rest: { [Symbol.asyncIterator]: () => chunks } };
}

async function* joined(head: Buffer, rest: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  yield head;
  yield* rest;
}

function cannotRead(name: string, error: NodeJS.ErrnoException): TraceFileError {
  const gzip = error.code?.startsWith("Z_") ? "its gzip data is damaged or cut short: " : "";
  const reason = error.code === "ENOENT" ? "there is no such file or folder" : gzip + error.message;
  return new TraceFileError(`Cannot read ${name}: ${reason}.`, { cause: error });
}
