import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";

export type Connection = Database.Database;

const FILE_NAME = "runs.db";
const BUSY_TIMEOUT_MS = 5000;

/** Entry N takes a store from format N to format N + 1. Add to the end; never edit a released entry. */
const MIGRATIONS = [
  `CREATE TABLE chunks (
     first INTEGER PRIMARY KEY, size INTEGER NOT NULL, stored_at REAL NOT NULL,
     names TEXT NOT NULL, runs BLOB NOT NULL);
   CREATE TABLE blocks (first INTEGER PRIMARY KEY, size INTEGER NOT NULL, times TEXT NOT NULL);
   CREATE TABLE columns (block INTEGER NOT NULL, name TEXT NOT NULL, data BLOB NOT NULL, UNIQUE (block, name));
   CREATE TABLE removals (id INTEGER PRIMARY KEY AUTOINCREMENT, run INTEGER NOT NULL UNIQUE);
   CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL);
   CREATE TABLE outbox (position INTEGER PRIMARY KEY, token INTEGER NOT NULL, length INTEGER NOT NULL);
   CREATE TABLE span_log (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, traces TEXT NOT NULL, entries BLOB NOT NULL);
   CREATE INDEX span_log_without_work ON span_log (at) WHERE id % 2 = 0;
   CREATE TABLE span_index (trace INTEGER, chunk INTEGER, PRIMARY KEY (trace, chunk)) WITHOUT ROWID;
   CREATE TABLE open_traces (trace_id TEXT PRIMARY KEY) WITHOUT ROWID`,
  "ALTER TABLE chunks ADD COLUMN format INTEGER NOT NULL DEFAULT 1",
];

export const holdsStore = (dir: string): boolean => existsSync(join(dir, FILE_NAME));

/** The store in `dir`, made or migrated if need be. With no `dir`, a file that SQLite deletes on closing. */
export function connectToWrite(dir?: string): Connection {
  if (dir !== undefined) mkdirSync(dir, { recursive: true, mode: 0o700 });
  return connect(dir === undefined ? "" : join(dir, FILE_NAME), (db, format) => {
    // The spool lets go of a batch once it is stored, so a commit must survive a power cut.
    db.exec("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
    // Each new trace is looked for in the span index, whose pages the default cache would never keep.
    db.exec("PRAGMA journal_size_limit = 67108864; PRAGMA cache_size = -24576");
    for (const [from, migration] of MIGRATIONS.entries()) {
      if (from >= format) db.exec(`BEGIN; ${migration}; PRAGMA user_version = ${from + 1}; COMMIT`);
    }
  });
}

export function requireStore(dir: string): void {
  if (holdsStore(dir)) return;
  throw new Error(
    `${dir} holds no store. Name trace files, or give --data the folder that "runledger serve" uses.`,
  );
}

/** The store as it is at this moment, whatever a running processor writes afterwards. Every format reads as it is. */
export function connectToRead(dir: string): Connection {
  requireStore(dir);
  return connect(join(dir, FILE_NAME), (db) => db.exec("PRAGMA query_only = ON; BEGIN"));
}

function connect(path: string, prepare: (db: Connection, format: number) => void): Connection {
  let db: Connection | undefined;
  try {
    db = new Database(path, { timeout: BUSY_TIMEOUT_MS });
    const { user_version: format } = db.prepare("PRAGMA user_version").get() as { user_version: number };
    if (format > MIGRATIONS.length) {
      throw new Error(
        `it has format ${format}, and this version of Runledger reads up to format ${MIGRATIONS.length}. ` +
          "Upgrade Runledger, or use another data folder.",
      );
    }
    prepare(db, format);
    return db;
  } catch (cause) {
    db?.close();
    throw new Error(`Cannot open the store ${path}: ${(cause as Error).message}`, { cause });
  }
}
