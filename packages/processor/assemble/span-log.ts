import type { Span } from "../dialects/index.ts";
import type { Store } from "../store/index.ts";
import { keyOf, LogChunk, type LogEntry, OpenLogChunk } from "./log-chunk.ts";
import { LogIndex } from "./log-index.ts";
import type { PackedSpans } from "./packed-spans.ts";
import { unpackSpans } from "./unpack-spans.ts";

/** Traces that go on at the same time lie in the same chunks, so those that were read are kept a while. */
const CACHED_BYTES = 16 * 2 ** 20;

/** Chunks of traces with agent work have odd ids. The others, with even ids, are kept only briefly. */
export const holdsWork = (chunk: number): boolean => chunk % 2 === 1;

/** The chunks without work from before the first parameter, and all chunks from before the second. */
const EXPIRED = `SELECT id FROM span_log WHERE id % 2 = 0 AND at < ?1 UNION ALL
  SELECT id FROM span_log WHERE id < coalesce(
    (SELECT id FROM span_log WHERE at >= ?2 ORDER BY id LIMIT 1), (SELECT max(id) + 1 FROM span_log))`;

/** Everything that has been logged of one trace. */
export interface History {
  spans: Span[];
  /** The version of each of its runs that is in the store, if any ever was. */
  versions: Map<string, number> | undefined;
  /** Spans from before it had any agent work, which must be logged again if they are to be kept. */
  beforeWork: PackedSpans[];
}

/** The facts of every span that has been assembled, by trace, so that a late one can be joined to them. */
export class SpanLog {
  readonly #index: LogIndex;
  readonly #withWork = new OpenLogChunk();
  readonly #withoutWork = new OpenLogChunk();
  readonly #cached = new Map<number, LogChunk>();
  #cachedBytes = 0;
  readonly #sql;

  constructor(store: Store) {
    this.#index = new LogIndex(store);
    const prepare = (sql: string) => store.db.prepare(sql);
    this.#sql = {
      append: prepare("INSERT INTO span_log VALUES (?, ?, ?, ?)"),
      chunk: prepare("SELECT entries FROM span_log WHERE id = ?").raw(),
      before: prepare("SELECT id FROM span_log WHERE id % 2 = 1 AND id < ? ORDER BY id DESC LIMIT 1").raw(),
      unindex: prepare(`DELETE FROM span_index WHERE (trace, chunk) IN
        (SELECT value, span_log.id FROM span_log, json_each(traces) WHERE span_log.id IN (${EXPIRED}))`),
      expire: prepare(`DELETE FROM span_log WHERE id IN (${EXPIRED})`),
      open: prepare("INSERT OR IGNORE INTO open_traces SELECT value FROM json_each(?)"),
      close: prepare("DELETE FROM open_traces WHERE trace_id IN (SELECT value FROM json_each(?))"),
      allOpen: prepare("SELECT trace_id FROM open_traces").raw(),
    };
  }

  /** The entry can be found after the next `write`. */
  append(entry: LogEntry, hasWork: boolean, now: number): void {
    const chunk = hasWork ? this.#withWork : this.#withoutWork;
    if (!chunk.fits(entry)) this.#writeChunk(chunk, now);
    chunk.add(entry);
  }

  /** Appends spans that have changed no run. */
  appendSpans({ traceId, parts }: Pick<LogEntry, "traceId" | "parts">, hasWork: boolean, now: number): void {
    this.append({ traceId, parts, versions: [], restarts: false }, hasWork, now);
  }

  write(now: number): void {
    this.#writeChunk(this.#withoutWork, now);
    this.#writeChunk(this.#withWork, now);
  }

  /** For each trace, the chunks that may have entries of it. */
  find(traceIds: readonly string[]): number[][] {
    return traceIds.length > 0 ? this.#index.find(traceIds.map(keyOf)) : [];
  }

  load(traceId: string, chunks: readonly number[]): History {
    const kept = this.#entriesOf(traceId, chunks.filter(holdsWork));
    const entries = kept.length > 0 ? kept : this.#entriesOf(traceId, chunks);
    const parts: PackedSpans[] = [];
    let versions: History["versions"];
    for (const entry of entries) {
      for (const part of entry.parts) parts.push(part);
      for (const [runId, version] of entry.versions) {
        versions ??= new Map();
        if (version === 0) versions.delete(runId);
        else versions.set(runId, version);
      }
    }
    return { spans: unpackSpans(traceId, parts), versions, beforeWork: kept.length > 0 ? [] : parts };
  }

  /** The spans of every trace, a trace at a time. */
  *traces(): Generator<Span[]> {
    for (const keys of this.#index.keys()) {
      for (const [i, chunks] of this.#index.find(keys).entries()) {
        const entries = chunks.flatMap((id) => this.#chunk(id).entriesWithKey(keys[i] as number));
        for (const traceId of new Set(entries.map((entry) => entry.traceId))) {
          const parts = entries.flatMap((entry) => (entry.traceId === traceId ? entry.parts : []));
          yield unpackSpans(traceId, parts);
        }
      }
    }
  }

  /** The spans of at least so many of the newest entries with agent work, oldest first. */
  newestSpans(count: number): Span[] {
    const entries: LogEntry[] = [];
    for (let id = this.#index.newest + 1; entries.length < count; ) {
      const row = this.#sql.before.get([id]) as [number] | undefined;
      if (!row) break;
      [id] = row;
      entries.push(...this.#chunk(id).entries().reverse());
    }
    return entries.reverse().flatMap(({ traceId, parts }) => unpackSpans(traceId, parts));
  }

  expire(withoutWorkBefore: number, allBefore: number): void {
    this.#index.save();
    this.#sql.unindex.run([withoutWorkBefore, allBefore]);
    this.#sql.expire.run([withoutWorkBefore, allBefore]);
    this.#uncache();
  }

  /** Remembers which traces have runs that are still open, for the next process. */
  setOpen(changes: ReadonlyMap<string, boolean>): void {
    if (changes.size === 0) return;
    const traceIds = [...changes.keys()];
    this.#sql.open.run([JSON.stringify(traceIds.filter((traceId) => changes.get(traceId)))]);
    this.#sql.close.run([JSON.stringify(traceIds.filter((traceId) => !changes.get(traceId)))]);
  }

  openTraces(): string[] {
    return (this.#sql.allOpen.all() as [string][]).flat();
  }

  #writeChunk(chunk: OpenLogChunk, now: number): void {
    if (chunk.empty) return;
    const next = this.#index.newest + 1;
    const id = holdsWork(next) === (chunk === this.#withWork) ? next : next + 1;
    const { keys, bytes } = chunk.take();
    this.#sql.append.run([id, Math.round(now), JSON.stringify(keys), bytes]);
    this.#index.add(id, keys);
  }

  /** Those since the trace last restarted, oldest first. */
  #entriesOf(traceId: string, chunks: readonly number[]): LogEntry[] {
    const entries: LogEntry[] = [];
    for (let i = chunks.length - 1; i >= 0; i--) {
      const own = this.#chunk(chunks[i] as number).entriesOf(traceId);
      for (let entry = own.pop(); entry; entry = own.pop()) {
        entries.push(entry);
        if (entry.restarts) return entries.reverse();
      }
    }
    return entries.reverse();
  }

  #chunk(id: number): LogChunk {
    let chunk = this.#cached.get(id);
    if (!chunk) {
      const [bytes] = this.#sql.chunk.get([id]) as [Buffer];
      if (this.#cachedBytes + bytes.length > CACHED_BYTES) this.#uncache();
      chunk = new LogChunk(bytes);
      this.#cached.set(id, chunk);
      this.#cachedBytes += bytes.length;
    }
    return chunk;
  }

  #uncache(): void {
    this.#cached.clear();
    this.#cachedBytes = 0;
  }
}
