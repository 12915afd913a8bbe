import { HashChains } from "../binary/index.ts";
import type { Store } from "../store/index.ts";

const INDEXED = "indexedChunk";
/** Trace ids are random, so a few keys at a time would each rewrite a page of the index. */
const MAX_PENDING = 1 << 16;

/**
 * Which chunks of the log hold entries of a key. The newest chunks' keys are in memory, and go into the
 * index together. Each chunk's row lists its keys, so nothing is lost with the process.
 */
export class LogIndex {
  /** The newest chunk there has ever been. */
  newest: number;
  readonly #store: Store;
  /** The key and the chunk of each entry that is not in the index yet, by its number in `#chains`. */
  readonly #pending = new Float64Array(2 * MAX_PENDING);
  readonly #chains = new HashChains(MAX_PENDING);
  #saved = 0;
  readonly #sql;

  constructor(store: Store) {
    const { db } = store;
    this.#store = store;
    this.#sql = {
      // Lists come back as one JSON value, since each row costs a native call.
      find: db
        .prepare(`SELECT json_group_array(json_array(trace, chunk))
          FROM json_each(?) CROSS JOIN span_index ON trace = value`)
        .raw(),
      keysAfter: db
        .prepare("SELECT DISTINCT trace FROM span_index WHERE trace > ? ORDER BY trace LIMIT 1000")
        .raw(),
      save: db.prepare(`INSERT OR IGNORE INTO span_index
        SELECT value, span_log.id FROM span_log, json_each(traces) WHERE span_log.id > ? ORDER BY value`),
    };
    this.newest = store.state<number>(INDEXED) ?? 0;
    const unindexed = db.prepare("SELECT id, traces FROM span_log WHERE id > ? ORDER BY id").raw();
    for (const [chunk, keys] of unindexed.all([this.newest]) as [number, string][]) {
      this.#remember(chunk, JSON.parse(keys));
    }
  }

  /** Takes the keys of a chunk that has just been written. */
  add(chunk: number, keys: readonly number[]): void {
    if (this.#chains.count - this.#saved + keys.length <= MAX_PENDING) this.#remember(chunk, keys);
    else this.#saveUpTo(chunk);
  }

  /** The chunks of each key, oldest first. */
  find(keys: readonly number[]): number[][] {
    const sorted = Array.from(new Float64Array(keys).sort());
    const [found] = this.#sql.find.get([JSON.stringify(sorted)]) as [string];
    const indexed = new Map<number, number[]>();
    for (const [key, chunk] of JSON.parse(found) as [number, number][]) {
      if (!indexed.get(key)?.push(chunk)) indexed.set(key, [chunk]);
    }
    return keys.map((key) => {
      const chunks = indexed.size > 0 ? (indexed.get(key) ?? []) : [];
      for (let entry = this.#chains.first(key); entry > this.#saved; entry = this.#chains.next(entry)) {
        const at = 2 * (entry % MAX_PENDING);
        if (this.#pending[at] === key) chunks.push(this.#pending[at + 1] as number);
      }
      return chunks.length > 1 ? [...new Set(chunks)].sort((a, b) => a - b) : chunks;
    });
  }

  /** Every key, a page at a time. */
  *keys(): Generator<number[]> {
    this.save();
    for (let after = -1; ; ) {
      const keys = (this.#sql.keysAfter.all([after]) as [number][]).flat();
      if (keys.length === 0) return;
      after = keys.at(-1) as number;
      yield keys;
    }
  }

  /** Moves the keys that are in memory into the index. */
  save(): void {
    if (this.#chains.count > this.#saved) this.#saveUpTo(this.newest);
  }

  #saveUpTo(chunk: number): void {
    this.#sql.save.run([this.#store.state<number>(INDEXED) ?? 0]);
    this.#store.setState(INDEXED, chunk);
    this.#saved = this.#chains.count;
    this.newest = chunk;
  }

  #remember(chunk: number, keys: readonly number[]): void {
    for (const key of keys) {
      const at = 2 * (this.#chains.add(key) % MAX_PENDING);
      this.#pending[at] = key;
      this.#pending[at + 1] = chunk;
    }
    this.newest = chunk;
  }
}
