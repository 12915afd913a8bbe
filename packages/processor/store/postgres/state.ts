import { log } from "../../log.ts";
import { fromSaved, type Retention, type SavedRetention, USUAL_RETENTION } from "../questions/index.ts";
import type { Database, Sql } from "./database.ts";
import { rebuildRollUps } from "./roll-ups.ts";
import { MIGRATIONS } from "./schema/index.ts";

/** The few values that are kept about the store as a whole. */
export interface State {
  format: number;
  retention?: SavedRetention;
  /** The times before which runs, and steps, were last deleted. */
  keptFrom?: number;
  stepsKeptFrom?: number;
}

/**
 * Migrations and all changes to runs take turns under this lock, whose number spells "runledgr". So one core of the
 * database bounds how fast all the replicas together can publish.
 */
const LOCK = "SELECT pg_advisory_xact_lock(8247619678786709362)";

export const retentionOf = ({ retention }: State): Retention =>
  retention ? fromSaved(retention) : USUAL_RETENTION;

export const setState = <Key extends keyof State>(sql: Sql, key: Key, value: State[Key]) =>
  sql("INSERT INTO state VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = $2", [
    key,
    JSON.stringify(value),
  ]);

async function loadState(db: Database, sql: Sql): Promise<State> {
  // Unlike a look-up by name, this sees a table that was made while the lock was awaited.
  const made = await sql("SELECT FROM pg_tables WHERE schemaname = 'runledger_data' AND tablename = 'state'");
  const rows =
    made.length > 0 ? await sql<{ key: string; value: string }>("SELECT * FROM runledger_data.state") : [];
  const state: State = {
    format: 0,
    ...Object.fromEntries(rows.map(({ key, value }) => [key, JSON.parse(value)])),
  };
  if (state.format <= MIGRATIONS.length) return state;
  throw new Error(
    `The store ${db.name} has format ${state.format}, and this version of Runledger reads up to format ${MIGRATIONS.length}. Upgrade Runledger.`,
  );
}

/** Works on the store as it is at one moment. */
export const reading = <Result>(
  db: Database,
  work: (sql: Sql, state: State) => Promise<Result>,
): Promise<Result> =>
  db.transaction("read", async (sql) => {
    const state = await loadState(db, sql);
    if (state.format === MIGRATIONS.length) return work(sql, state);
    throw new Error(
      `${db.name} holds ${state.format === 0 ? "no store" : "a store of an older format"}. Start "runledger serve --store" on it once.`,
    );
  });

/** Changes the store, which is first made or migrated if need be. Replicas that start together take turns. */
export const writing = <Result>(
  db: Database,
  work: (sql: Sql, state: State) => Promise<Result>,
): Promise<Result> =>
  db.transaction("write", async (sql) => {
    await sql(LOCK);
    const state = await loadState(db, sql);
    if (state.format < MIGRATIONS.length) await migrate(db, sql, state.format);
    return work(sql, state);
  });

async function migrate(db: Database, sql: Sql, from: number): Promise<void> {
  const [server] = await sql<{ server_encoding: string }>("SHOW server_encoding");
  if (!/^(UTF8|SQL_ASCII)$/.test(server?.server_encoding ?? "")) {
    throw new Error(
      `${db.name} has the encoding ${server?.server_encoding}. Names can be any text, so use a UTF8 database.`,
    );
  }
  if (from === 0) {
    await sql(
      "CREATE SCHEMA IF NOT EXISTS runledger_data; CREATE TABLE state (key text PRIMARY KEY, value text NOT NULL)",
    );
  }
  // A large store takes minutes, which is longer than any other write may.
  const patiently: Sql = (text, values) => sql(text, values, { timeoutMs: 0 });
  if (from > 0) log.info("converting the store", { store: db.name, from, to: MIGRATIONS.length });
  for (const migration of MIGRATIONS.slice(from)) await patiently(migration);
  await rebuildRollUps(patiently);
  await setState(sql, "format", MIGRATIONS.length);
}
