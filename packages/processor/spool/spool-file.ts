import { mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import Database from "libsql";
import { log } from "../log.ts";

const VERSION = 1;

/*
 * The exclusive lock lasts until the process ends, however it ends, and is what keeps a second processor
 * out of the folder. Pages are small because each commit writes a whole one. A commit does not wait for the
 * disk: `Spool.sync` does that for many at once, off the main thread.
 */
const SETTINGS = `
  PRAGMA locking_mode = EXCLUSIVE;
  PRAGMA page_size = 1024;
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = NORMAL;
  PRAGMA wal_autocheckpoint = 250;
  BEGIN EXCLUSIVE;
  COMMIT;
`;

const SCHEMA = `
  BEGIN;
  CREATE TABLE batches (sequence INTEGER PRIMARY KEY, encoding TEXT NOT NULL, via TEXT NOT NULL,
    own INTEGER NOT NULL, length INTEGER NOT NULL);
  CREATE TABLE marks (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
  PRAGMA user_version = ${VERSION};
  COMMIT;
`;

function open(path: string): Database.Database {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const db = new Database(path);
  db.exec(SETTINGS);
  const value = (pragma: string) => (db.prepare(`PRAGMA ${pragma}`).raw().all() as unknown[][])[0]?.[0];
  const version = value("user_version");
  if (version === 0) db.exec(SCHEMA);
  else if (version !== VERSION) {
    throw new Error(
      `it has version ${version} and this Runledger reads version ${VERSION}; upgrade Runledger`,
    );
  }
  const verdict = value("quick_check(1)");
  if (verdict !== "ok") throw Object.assign(new Error(`${verdict}`), { code: "SQLITE_CORRUPT" });
  return db;
}

/** Opens and locks the spool's list of batches. One that a power cut has damaged is set aside, so that the service goes on. */
export function openSpoolFile(path: string): Database.Database {
  try {
    return open(path);
  } catch (error) {
    const { code = "", message } = error as NodeJS.ErrnoException;
    if (code.startsWith("SQLITE_BUSY")) {
      throw new Error(
        `Another runledger serve is using ${dirname(path)}. Stop it, or give this one its own --data.`,
      );
    }
    if (!/^SQLITE_(CORRUPT|NOTADB)/.test(code)) throw new Error(`Cannot open ${path}: ${message}.`);
    const keptAs = `${path}.damaged-${Date.now()}`;
    renameSync(path, keptAs);
    rmSync(`${path}-wal`, { force: true });
    log.error("the spool is damaged; starting a new one without its batches", { error, keptAs });
    return open(path);
  }
}
