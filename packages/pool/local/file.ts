import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type Database from "libsql";
import type { Backend, Command, Reply } from "../backend/index.ts";
import { execute } from "./execute.ts";
import { FileRecords, prepareFile } from "./file-records.ts";

/** A write takes well under a millisecond, so a lock that is held this long is a frozen process's. */
const LOCKED_MS = 3000;
const RETRY_MS = 2;

const isLocked = (error: unknown) => /SQLITE_BUSY|database is locked/.test(`${Object(error).code} ${error}`);

const onlyReads = (command: Command) =>
  command.type === "list" || (command.type === "read" && !command.remove);

/** Loaded only now, and out of a bundler's sight, since it is a native module. */
function loadSqlite(): typeof Database {
  const { createRequire } = process.getBuiltinModule("node:module");
  return createRequire(import.meta.url ?? `${process.cwd()}/`)("libsql");
}

/** A pool in an SQLite file, which the processes of one machine share. */
export class FileBackend implements Backend {
  readonly #db: Database.Database;
  readonly #records: FileRecords;

  /** @throws If the file cannot be opened or written. */
  constructor(path: string) {
    const Sqlite = loadSqlite();
    mkdirSync(dirname(path), { recursive: true });
    const db = new Sqlite(path, { timeout: 0 });
    this.#db = db;
    try {
      this.#records = whenUnlocked(() => {
        db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
        this.#transaction("IMMEDIATE", () => prepareFile(db));
        return new FileRecords(db);
      });
    } catch (error) {
      db.close();
      throw error;
    }
  }

  /** Waits for another process's lock without holding up this one. */
  async run(commands: Command[]): Promise<(Reply | Error)[]> {
    for (const deadline = performance.now() + LOCKED_MS; ; await sleep(RETRY_MS)) {
      try {
        return this.#attempt(commands);
      } catch (error) {
        if (!isLocked(error) || performance.now() > deadline) return commands.map(() => error as Error);
      }
    }
  }

  runNow(commands: Command[]): (Reply | Error)[] {
    try {
      return whenUnlocked(() => this.#attempt(commands));
    } catch (error) {
      return commands.map(() => error as Error);
    }
  }

  close(): void {
    this.#db.close();
  }

  #attempt(commands: Command[]): Reply[] {
    const reads = commands.every(onlyReads);
    return this.#transaction(reads ? "DEFERRED" : "IMMEDIATE", () => {
      if (!reads) this.#records.sweep();
      return commands.map((command) => {
        this.#records.turnTo(command.key, !onlyReads(command));
        return execute(this.#records, command);
      });
    });
  }

  #transaction<T>(kind: string, work: () => T): T {
    this.#db.exec(`BEGIN ${kind}`);
    try {
      const result = work();
      this.#db.exec("COMMIT");
      return result;
    } catch (error) {
      if (this.#db.inTransaction) this.#db.exec("ROLLBACK");
      throw error;
    }
  }
}

function whenUnlocked<T>(work: () => T): T {
  for (const deadline = performance.now() + LOCKED_MS; ; ) {
    try {
      return work();
    } catch (error) {
      if (!isLocked(error) || performance.now() > deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MS);
    }
  }
}
