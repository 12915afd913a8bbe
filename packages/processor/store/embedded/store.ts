import type { RunRecord, RunSummary } from "../../../core/index.ts";
import {
  type Cursor,
  type Filter,
  fromSaved,
  type Retention,
  type SavedRetention,
  USUAL_RETENTION,
} from "../questions/index.ts";
import { ChunkWriter } from "../records/index.ts";
import { type Block, OpenBlock } from "./block.ts";
import type { Connection } from "./database.ts";
import { PendingRemovals } from "./pending-removals.ts";
import { allRows, keep, type Origin, type Part } from "./rows.ts";
import { Selection } from "./selection.ts";
import { type Tables, tablesOf } from "./tables.ts";

const OPEN_RUNS = "openRuns";

/** The keys under which `expire` keeps its state. */
export const KEPT = {
  retention: "retention",
  /** The number of the first run that is kept, and of the first whose steps are. */
  oldestRun: "oldestRun",
  oldestSteps: "oldestSteps",
  /** The times before which runs, and steps, were last deleted. */
  runsFrom: "keptFrom",
  stepsFrom: "stepsKeptFrom",
};

/**
 * A data folder's finished runs, in SQLite. They are written once, whole, in chunks, and again as columns when a block's
 * worth has gathered. A revised run is a removal and a new run. Only retention and `reprice` write a chunk again.
 */
export class Store {
  /** For tables that must change in the same transaction as the runs. */
  readonly db: Connection;
  readonly tables: Tables;
  readonly #now: () => number;
  readonly #chunk = new ChunkWriter();
  #removals = new PendingRemovals();
  #sealed: Block[] = [];
  #open = new OpenBlock(0);
  #oldest = 0;
  #origin: Origin;
  #dataVersion = 0;
  /** When the transaction under way began. */
  #writingAt: number | undefined;

  constructor(db: Connection, now: () => number = Date.now) {
    this.db = db;
    this.tables = tablesOf(db);
    this.#now = now;
    this.#origin = { chunkAt: this.tables.chunkAt, stepsFrom: 0 };
    this.load();
  }

  /** Everything that `write` does is stored, or nothing is and its error is thrown. Calls may nest. */
  transaction<Result>(write: () => Result): Result {
    if (this.#writingAt !== undefined) return write();
    this.db.exec("BEGIN IMMEDIATE");
    this.#writingAt = this.#now();
    try {
      if (this.tables.dataVersion() !== this.#dataVersion) this.load();
      const start = this.added;
      const result = write();
      this.#writeChunk();
      this.#writeRemovals(start);
      this.db.exec("COMMIT");
      return result;
    } catch (error) {
      // On a full disk SQLite has rolled back already.
      if (this.db.inTransaction) this.db.exec("ROLLBACK");
      this.#chunk.take();
      this.#removals = new PendingRemovals();
      this.load();
      throw error;
    } finally {
      this.#writingAt = undefined;
    }
  }

  /** Adds a run that is not in the store. To revise one, `remove` it first. */
  add(run: RunRecord, priceVersion: string): void {
    if (this.#writingAt === undefined) {
      this.transaction(() => this.add(run, priceVersion));
      return;
    }
    this.#chunk.add(run, priceVersion);
    this.#open.add(run, priceVersion, this.#writingAt);
    if (this.#chunk.full) this.#writeChunk();
  }

  /** Does nothing if there is no such run, though finding that out scans every run's id. */
  remove(run: Pick<RunSummary, "traceId" | "spanId">): void {
    this.transaction(() => this.#removals.add(run, this.added));
  }

  get retention(): Retention {
    const saved = this.state<SavedRetention>(KEPT.retention);
    return saved ? fromSaved(saved) : USUAL_RETENTION;
  }

  /** Retention has deleted runs from before this time. Format 1 did not record it. */
  get keptFrom(): number | undefined {
    if (this.#oldest === 0) return undefined;
    const oldestStoredAt = () =>
      this.added > this.#oldest ? this.tables.chunkAt(this.#oldest).storedAt : this.#now();
    return this.state<number>(KEPT.runsFrom) ?? oldestStoredAt();
  }

  /** The number of the first run that is kept. */
  get oldest(): number {
    return this.#oldest;
  }

  /** Oldest first. The runs that this transaction has added are written, so that they can be read. */
  blocks(): Block[] {
    this.#writeChunk();
    return [...this.#sealed, this.#open];
  }

  /** How many runs were ever added. */
  get added(): number {
    return this.#open.first + this.#open.size;
  }

  /** How many runs have begun and are not in the store yet. */
  get openRuns(): number {
    return this.state<number>(OPEN_RUNS) ?? 0;
  }

  set openRuns(count: number) {
    this.setState(OPEN_RUNS, count);
  }

  select(filter: Filter = {}): Selection {
    return this.from(0).where(filter);
  }

  /** What a tally that was right at `cursor` must add and take away to be right now. */
  changesSince(cursor: Cursor): { added: Selection; removed: Selection; cursor: Cursor } {
    const counted = this.tables.removedAfter(cursor.removal).filter((run) => run < cursor.run);
    const removed = this.blocks().map((block) => {
      const own = counted.filter((run) => run >= block.first && run < block.first + block.size);
      return { block, origin: this.#origin, rows: Uint32Array.from(own, (run) => run - block.first).sort() };
    });
    return {
      added: this.from(cursor.run),
      removed: new Selection(removed),
      cursor: { run: this.added, removal: Math.max(cursor.removal, this.tables.lastRemoval()) },
    };
  }

  /** A small JSON value that outlives the process. */
  state<Value>(key: string): Value | undefined {
    return this.tables.state(key) as Value | undefined;
  }

  setState(key: string, value: unknown): void {
    this.tables.setState(key, value);
  }

  close(): void {
    if (this.db.inTransaction) this.db.exec("ROLLBACK");
    this.db.close();
  }

  /** What is left of the runs from this number on, in the blocks that start before `end`. */
  from(number: number, end = Infinity): Selection {
    const first = Math.max(number, this.#oldest);
    const parts: Part[] = [];
    for (const block of this.blocks()) {
      if (block.first + block.size <= first || block.first >= end) continue;
      const rows = allRows(block.size).subarray(Math.max(0, first - block.first));
      const removed = new Set(this.tables.removedFrom(block));
      parts.push({
        block,
        origin: this.#origin,
        rows: removed.size ? keep(rows, (row) => !removed.has(block.first + row)) : rows,
      });
    }
    return new Selection(parts);
  }

  /** Reads afresh what is kept in memory, once the tables have been changed from outside. */
  load(): void {
    this.#dataVersion = this.tables.dataVersion();
    this.#oldest = this.state<number>(KEPT.oldestRun) ?? 0;
    this.#origin = { ...this.#origin, stepsFrom: this.state<number>(KEPT.oldestSteps) ?? 0 };
    this.#sealed = this.tables.blocks();
    const last = this.#sealed.at(-1);
    this.#open = new OpenBlock(last ? last.first + last.size : this.#oldest);
    for (const end = this.tables.endOfChunks(); this.added < end; ) {
      const { size, storedAt, reader } = this.tables.chunkAt(this.added);
      for (let index = 0; index < size; index++) {
        const run = reader.run(index);
        this.#open.add(run, run.priceVersion, storedAt);
      }
    }
  }

  #writeChunk(): void {
    if (this.#chunk.size === 0) return;
    this.tables.putChunk(this.added - this.#chunk.size, this.#writingAt as number, this.#chunk);
    if (!this.#open.full) return;
    this.#sealed.push(this.tables.putBlock(this.#open));
    this.#open = new OpenBlock(this.added);
  }

  #writeRemovals(transactionStart: number): void {
    if (this.#removals.size === 0) return;
    this.tables.addRemovals(this.#removals.find(this.blocks(), transactionStart));
    this.#removals = new PendingRemovals();
  }
}
