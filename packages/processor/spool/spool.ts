import { join } from "node:path";
import type Database from "libsql";
import type { Payload } from "../otlp/index.ts";
import { syncFile } from "./files.ts";
import { Segments } from "./segments.ts";
import { openSpoolFile } from "./spool-file.ts";

export interface Spooled extends Payload {
  /** How many bytes had ever been spooled at its end. So the difference of two sequences is a size. */
  sequence: number;
  /** Made by this processor: forwarded, but not read. */
  own: boolean;
}

/** A named number that is kept with the batches, such as how far a destination has come. */
type Mark = [name: string, value: number];

const TAIL = "tail";

/** The newest batches stay in memory, so a destination that keeps up never reads the file. */
const RECENT_BYTES = 16 * 2 ** 20;
const RECENT_BATCHES = 1000;

/** A queue of batches that survives `kill -9` and, once synced, a power cut. */
export class Spool {
  /** The sequence of the newest batch. */
  head: number;
  /** Everything up to this sequence is gone. */
  tail: number;
  readonly dataDir: string;
  readonly #marks: Map<string, number>;
  readonly #db: Database.Database;
  readonly #segments: Segments;
  readonly #begin: Database.Statement;
  readonly #commit: Database.Statement;
  readonly #insert: Database.Statement;
  readonly #select: Database.Statement;
  readonly #start: Database.Statement;
  readonly #delete: Database.Statement;
  readonly #mark: Database.Statement;
  /** Oldest first. A `Map` would keep the bodies that it had held alive until a full collection. */
  readonly #recent: Spooled[] = [];

  constructor(dataDir: string) {
    const db = openSpoolFile(join(dataDir, "spool.db"));
    this.dataDir = dataDir;
    this.#db = db;
    this.#begin = db.prepare("BEGIN");
    this.#commit = db.prepare("COMMIT");
    this.#insert = db.prepare("INSERT INTO batches VALUES (?, ?, ?, ?, ?)");
    this.#select = db.prepare("SELECT * FROM batches WHERE sequence > ? ORDER BY sequence LIMIT 1").raw();
    this.#start = db
      .prepare("SELECT sequence - length FROM batches WHERE sequence > ? ORDER BY sequence LIMIT 1")
      .raw();
    this.#delete = db.prepare("DELETE FROM batches WHERE sequence <= ?");
    this.#mark = db.prepare("REPLACE INTO marks VALUES (?, ?)");
    this.#marks = new Map(this.#rows<Mark>("SELECT name, value FROM marks"));
    this.head = this.#rows<[number | null]>("SELECT max(sequence) FROM batches")[0]?.[0] ?? 0;
    this.head ||= this.#marks.get(TAIL) ?? 0;
    this.tail = this.startAfter(0);
    this.#segments = new Segments(dataDir, this.head);
    this.#segments.drop(this.tail, this.head);
  }

  get marks(): ReadonlyMap<string, number> {
    return this.#marks;
  }

  get bytes(): number {
    return this.head - this.tail;
  }

  /** Numbers new batches above `sequence`, for when the store has outlived an earlier spool. */
  continueFrom(sequence: number): void {
    if (sequence <= this.head) return;
    if (this.bytes === 0) this.tail = sequence;
    this.#segments.close();
    this.head = sequence;
  }

  /** Writes a batch, which may not be empty, and a mark if one is given, in one transaction. */
  append({ body, encoding, via, own }: Omit<Spooled, "sequence">, mark?: Mark): Spooled {
    const batch = { body, encoding, via, own, sequence: this.head + body.length };
    this.#segments.write(this.head, body);
    const insert = () => this.#insert.run([batch.sequence, encoding, via, Number(own), body.length]);
    // One statement is a transaction by itself, and each call into the driver counts.
    if (mark) this.#transaction([mark], insert);
    else insert();
    if (this.#recent.push(batch) > RECENT_BATCHES) this.#recent.shift();
    this.head = batch.sequence;
    this.forget(this.head - RECENT_BYTES);
    return batch;
  }

  setMarks(marks: readonly Mark[]): void {
    this.#transaction(marks);
  }

  /** The first batch after `sequence`. */
  after(sequence: number): Spooled | undefined {
    if (sequence >= this.head) return undefined;
    const recent = this.#recent.find((batch) => batch.sequence - batch.body.length === sequence);
    if (recent) return recent;
    const row = this.#select.get([sequence]) as
      | [number, Payload["encoding"], string, number, number]
      | undefined;
    if (!row) return undefined;
    const [end, encoding, via, own, length] = row;
    return { sequence: end, encoding, via, own: own === 1, body: this.#segments.read(end - length, length) };
  }

  /** The sequence before the first batch after `sequence`. */
  startAfter(sequence: number): number {
    return (this.#start.get([sequence]) as [number] | undefined)?.[0] ?? this.head;
  }

  /** Frees the memory of the batches up to `sequence`. They stay in the file. */
  forget(sequence: number): void {
    while (this.#recent[0] && this.#recent[0].sequence <= sequence) this.#recent.shift();
  }

  /** Deletes the batches up to `sequence`, and says if it went further than before. `erase` removes the last of their bytes. */
  drop(sequence: number): boolean {
    const tail = Math.min(sequence, this.head);
    if (tail <= this.tail) return false;
    this.#transaction([[TAIL, tail]], () => this.#delete.run([tail]));
    this.tail = this.startAfter(0);
    this.#segments.drop(this.tail, this.head);
    return true;
  }

  erase(): void {
    this.#segments.erase(this.tail);
  }

  /** Resolves when everything appended so far is on the disk. Wait for one call before making the next. */
  async sync(): Promise<void> {
    // SQLite's commits are in its write-ahead log until a checkpoint, which waits for the disk by itself.
    await Promise.all([this.#segments.sync(), syncFile(join(this.dataDir, "spool.db-wal"))]);
  }

  close(): void {
    this.#segments.close();
    // The driver keeps the file open while a statement exists; this lets go of the lock at once.
    this.#db.exec("PRAGMA journal_mode = DELETE; PRAGMA locking_mode = NORMAL; SELECT 1 FROM marks;");
    this.#db.close();
  }

  #rows<Row>(sql: string): Row[] {
    return this.#db.prepare(sql).raw().all() as Row[];
  }

  #transaction(marks: readonly Mark[], write?: () => void): void {
    this.#begin.run([]);
    try {
      write?.();
      for (const mark of marks) this.#mark.run(mark);
      this.#commit.run([]);
    } catch (error) {
      // On a full disk SQLite has already rolled back.
      if (this.#db.inTransaction) this.#db.exec("ROLLBACK");
      throw error;
    }
    for (const [name, value] of marks) this.#marks.set(name, value);
  }
}
