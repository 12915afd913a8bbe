import pg from "pg";
import { withoutSecrets } from "../../without-secrets.ts";
import { StoreUnavailable } from "../questions/index.ts";

/** Runs one statement, and gives its rows. A `timeoutMs` of 0 waits for as long as it takes. */
export type Sql = <Row = never>(
  text: string,
  values?: unknown[],
  options?: { timeoutMs: number },
) => Promise<Row[]>;

const CONNECT_MS = 5000;
/** A write that takes this long has lost its server without a word. */
const WRITE_MS = 120_000;

/** Set for each transaction and not for the session, so that a pooler such as PgBouncer can stand in between. */
const SETTINGS = `SET LOCAL search_path = runledger_data; SET LOCAL timezone = 'UTC'; SET LOCAL jit = off;
  SET LOCAL work_mem = '64MB'; SET LOCAL random_page_cost = 1.1; SET LOCAL extra_float_digits = 1`;

const BEGIN = {
  read: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
  // A replica that freezes must not keep its locks.
  write: "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '30s'",
};

/** The SQLSTATEs of a server that is unreachable, stopping, starting, out of resources, busy or now a standby. */
const PASSING = /^(08|53|57|25006|25P03|55P03|40)/;

/** The connections to one Postgres database. */
export class Database {
  /** Its URL without user, password or options, for messages. */
  readonly name: string;
  readonly #pool: pg.Pool;
  readonly #busy = new Set<pg.PoolClient>();

  constructor(url: string) {
    this.name = withoutSecrets(url);
    this.#pool = new pg.Pool({
      connectionString: url,
      fallback_application_name: "runledger",
      max: 8,
      connectionTimeoutMillis: CONNECT_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
    });
    // A connection that breaks fails its next statement, which is where that is dealt with.
    this.#pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  }

  async transaction<Result>(mode: keyof typeof BEGIN, work: (sql: Sql) => Promise<Result>): Promise<Result> {
    const client = await this.#pool.connect().catch((error) => this.#fail(error));
    const usual = { timeoutMs: mode === "write" ? WRITE_MS : 0 };
    const sql: Sql = async (text, values = [], { timeoutMs } = usual) => {
      const statement = { text, values, query_timeout: timeoutMs };
      return (await client.query(statement).catch((error) => this.#fail(error))).rows;
    };
    this.#busy.add(client);
    let committed = false;
    try {
      await sql(`${BEGIN[mode]}; ${SETTINGS}`);
      const result = await work(sql);
      await sql("COMMIT");
      committed = true;
      return result;
    } finally {
      // Closing the connection rolls back, even when the server no longer answers.
      if (this.#busy.delete(client)) client.release(!committed);
    }
  }

  /** Cuts off any transaction that is under way. */
  async close(): Promise<void> {
    for (const client of this.#busy) client.release(true);
    this.#busy.clear();
    await this.#pool.end();
  }

  #fail(cause: Error & { code?: string }): never {
    const reason = cause.message || cause.code;
    if (cause instanceof pg.DatabaseError && !PASSING.test(cause.code ?? ""))
      throw new Error(`The store ${this.name} answered: ${reason}`, { cause });
    throw new StoreUnavailable(`The store ${this.name} cannot be reached: ${reason}`, { cause });
  }
}
