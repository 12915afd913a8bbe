import type Database from "libsql";
import type { Fields } from "../backend/index.ts";
import type { Records } from "./execute.ts";

/** Entry N takes a file from format N to format N + 1. Add to the end; never edit a released entry. */
const MIGRATIONS = [
  `CREATE TABLE fields (key TEXT, field TEXT, value TEXT NOT NULL, PRIMARY KEY (key, field)) WITHOUT ROWID;
   CREATE TABLE records (key TEXT PRIMARY KEY, until REAL NOT NULL) WITHOUT ROWID`,
];

const SWEEP_MS = 600_000;

export function prepareFile(db: Database.Database): void {
  const { user_version: format } = db.prepare("PRAGMA user_version").get() as { user_version: number };
  if (format > MIGRATIONS.length)
    throw new Error(
      `it has format ${format}, and this version of Runledger reads up to ${MIGRATIONS.length}`,
    );
  for (const migration of MIGRATIONS.slice(format)) db.exec(migration);
  db.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
}

/** The driver ends text at a NUL and fails on half a surrogate pair, and names come from traffic. */
const stored = (text: string) => JSON.stringify(text).slice(1, -1);
const restored = (text: string): string => JSON.parse(`"${text}"`);

/** The records in a pool's file. Each method runs inside the caller's transaction. */
export class FileRecords implements Records {
  readonly #db: Database.Database;
  readonly #statements = new Map<string, Database.Statement>();
  #expired = false;
  #sweptAt = 0;

  constructor(db: Database.Database) {
    this.#db = db;
  }

  /** Comes before each command. A record whose time has passed reads as empty, and is removed before a write. */
  turnTo(key: string, writes: boolean): void {
    const until = this.#first("SELECT until FROM records WHERE key = ?", stored(key));
    const expired = Number(until) <= Date.now();
    if (expired && writes) this.remove(key);
    this.#expired = expired && !writes;
  }

  get(key: string, field: string): string | undefined {
    if (this.#expired) return undefined;
    const value = this.#first(
      "SELECT value FROM fields WHERE key = ? AND field = ?",
      stored(key),
      stored(field),
    );
    return value === undefined ? undefined : restored(value as string);
  }

  all(key: string): Fields {
    const rows = this.#expired
      ? []
      : this.#rows("SELECT field, value FROM fields WHERE key = ?", stored(key));
    return Object.fromEntries(rows.map((row) => row.map(restored)));
  }

  set(key: string, field: string, value: string | null): void {
    const at = [stored(key), stored(field)];
    if (value === null) this.#prepared("DELETE FROM fields WHERE key = ? AND field = ?").run(at);
    else this.#prepared("INSERT OR REPLACE INTO fields VALUES (?, ?, ?)").run([...at, stored(value)]);
  }

  remove(key: string): void {
    for (const table of ["fields", "records"])
      this.#prepared(`DELETE FROM ${table} WHERE key = ?`).run([stored(key)]);
  }

  keep(key: string, ms: number): void {
    this.#prepared("INSERT OR REPLACE INTO records VALUES (?, ?)").run([stored(key), Date.now() + ms]);
  }

  keys(prefix: string): string[] {
    const sql = `SELECT key FROM records WHERE key >= ? AND key < ? AND until > ?
      AND EXISTS (SELECT 1 FROM fields WHERE fields.key = records.key)`;
    const from = stored(prefix);
    return this.#rows(sql, from, `${from}\u{10ffff}\u{10ffff}`, Date.now()).flat().map(restored);
  }

  /** Now and then, removes the records whose time has passed. */
  sweep(): void {
    const now = Date.now();
    if (now < this.#sweptAt + SWEEP_MS) return;
    this.#sweptAt = now;
    this.#prepared("DELETE FROM fields WHERE key IN (SELECT key FROM records WHERE until <= ?)").run([now]);
    this.#prepared("DELETE FROM records WHERE until <= ?").run([now]);
  }

  #first(sql: string, ...values: unknown[]): unknown {
    return (this.#prepared(sql).raw().get(values) as unknown[] | undefined)?.[0];
  }

  #rows(sql: string, ...values: unknown[]): string[][] {
    return this.#prepared(sql).raw().all(values) as string[][];
  }

  #prepared(sql: string): Database.Statement {
    const statement = this.#statements.get(sql) ?? this.#db.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}
