import { hexWord, putHex, viewOf, Writer } from "../binary/index.ts";
import { Digest } from "../dialects/index.ts";
import type { PackedSpans } from "./packed-spans.ts";

/** Some spans of one trace, and what was done about its runs when they came. */
export interface LogEntry {
  traceId: string;
  parts: PackedSpans[];
  /** The version now stored of each run that changed, by its span id; 0 for one that was removed. */
  versions: [runId: string, version: number][];
  /** The trace's earlier entries no longer count. */
  restarts: boolean;
}

// An entry is its length, its key, its trace id, whether it restarts, its versions and then its spans.
const KEY_AT = 4;
const TRACE_AT = 12;
const RESTARTS_AT = 28;
const VERSIONS_AT = 29;
const HEAD_BYTES = 33;
const VERSION_BYTES = 16;

/** Reading one entry reads its whole chunk. This much fills four pages of the store, beside the keys. */
const CHUNK_BYTES = 64_000;
const KEY_BYTES = 16;

const digest = new Digest();

/** A short key keeps the index small. Traces that share one are told apart by the id in each entry. */
export function keyOf(traceId: string): number {
  digest.reset();
  for (let at = 0; at < traceId.length; at += 8) digest.add(hexWord(traceId, at));
  return (digest.high >>> 18) * 2 ** 32 + (digest.low >>> 0);
}

function sizeOf({ parts, versions }: LogEntry): number {
  let size = HEAD_BYTES + versions.length * VERSION_BYTES;
  for (const { start, end } of parts) size += end - start;
  return size;
}

/** The entries of one row of the log, until it is written. A row for each would cost more than assembling it. */
export class OpenLogChunk {
  #keys: number[] = [];
  readonly #out = new Writer();

  get empty(): boolean {
    return this.#keys.length === 0;
  }

  fits(entry: LogEntry): boolean {
    return this.#out.pos + sizeOf(entry) + KEY_BYTES * this.#keys.length <= CHUNK_BYTES;
  }

  add(entry: LogEntry): void {
    const out = this.#out;
    const start = out.pos;
    const size = sizeOf(entry);
    const view = out.room(size);
    const key = keyOf(entry.traceId);
    view.setUint32(start, size, true);
    view.setFloat64(start + KEY_AT, key, true);
    putHex(view, start + TRACE_AT, entry.traceId);
    view.setUint8(start + RESTARTS_AT, Number(entry.restarts));
    view.setUint32(start + VERSIONS_AT, entry.versions.length, true);
    let at = start + HEAD_BYTES;
    for (const [runId, version] of entry.versions) {
      view.setFloat64(at, version, true);
      putHex(view, at + 8, runId);
      at += VERSION_BYTES;
    }
    for (const part of entry.parts) at += part.bytes.copy(out.buf, at, part.start, part.end);
    out.pos = at;
    this.#keys.push(key);
  }

  /** Empties it, and gives each entry's key. The bytes are valid until the next `add`. */
  take(): { keys: number[]; bytes: Buffer } {
    const keys = this.#keys;
    this.#keys = [];
    return { keys, bytes: this.#out.take() };
  }
}

/** A chunk as it was read from the log. Its entries are given oldest first. */
export class LogChunk {
  readonly #bytes: Buffer;
  readonly #view: DataView;
  /** Where each entry starts, and its key. */
  readonly #starts: number[] = [];
  readonly #keys: number[] = [];

  constructor(bytes: Buffer) {
    const view = viewOf(bytes);
    this.#bytes = bytes;
    this.#view = view;
    for (let at = 0; at < bytes.length; at += view.getUint32(at, true)) {
      this.#starts.push(at);
      this.#keys.push(view.getFloat64(at + KEY_AT, true));
    }
  }

  entries(): LogEntry[] {
    return this.#starts.map((at) => this.#entryAt(at));
  }

  entriesWithKey(key: number): LogEntry[] {
    return this.#startsOf(key).map((at) => this.#entryAt(at));
  }

  entriesOf(traceId: string): LogEntry[] {
    const entries: LogEntry[] = [];
    for (const at of this.#startsOf(keyOf(traceId))) {
      if (isHexOf(this.#view, at + TRACE_AT, traceId)) entries.push(this.#entryAt(at, traceId));
    }
    return entries;
  }

  #startsOf(key: number): number[] {
    const keys = this.#keys;
    const starts: number[] = [];
    for (let i = keys.indexOf(key); i >= 0; i = keys.indexOf(key, i + 1))
      starts.push(this.#starts[i] as number);
    return starts;
  }

  #entryAt(at: number, traceId = this.#bytes.toString("hex", at + TRACE_AT, at + RESTARTS_AT)): LogEntry {
    const bytes = this.#bytes;
    const view = this.#view;
    const versions: LogEntry["versions"] = [];
    let start = at + HEAD_BYTES;
    for (let left = view.getUint32(at + VERSIONS_AT, true); left > 0; left--, start += VERSION_BYTES) {
      const runId = bytes.toString("hex", start + 8, start + VERSION_BYTES);
      versions.push([runId, view.getFloat64(start, true)]);
    }
    return {
      traceId,
      parts: [{ bytes, start, end: at + view.getUint32(at, true) }],
      versions,
      restarts: view.getUint8(at + RESTARTS_AT) === 1,
    };
  }
}

function isHexOf(view: DataView, at: number, hex: string): boolean {
  for (let i = 0; i < hex.length; i += 8) if (view.getInt32(at + (i >> 1)) !== hexWord(hex, i)) return false;
  return true;
}
