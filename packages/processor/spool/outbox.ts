import { randomInt } from "node:crypto";
import { join } from "node:path";
import type Database from "libsql";
import { readAt, withFile, writeAll } from "./files.ts";
import type { Spool } from "./spool.ts";

const LAST_MOVED = "outbox";

/**
 * Gets batches of our own into the spool exactly once. Each is written to a scratch file, and listed in the
 * store by the transaction that gives rise to it. It then moves to the spool together with its token, so a
 * move is never repeated.
 */
export class Outbox {
  readonly #spool: Spool;
  readonly #path: string;
  readonly #end: Database.Statement;
  readonly #insert: Database.Statement;
  readonly #oldest: Database.Statement;
  readonly #delete: Database.Statement;
  #mayHoldBatches = true;
  /** The batch last put, which saves reading it back. */
  #newest: { token: number; body: Buffer } | undefined;

  constructor(store: Database.Database, spool: Spool) {
    this.#spool = spool;
    this.#path = join(spool.dataDir, "outbox.bin");
    this.#end = store.prepare("SELECT coalesce(max(position + length), 0) FROM outbox").raw();
    this.#insert = store.prepare("INSERT INTO outbox VALUES (?, ?, ?)");
    this.#oldest = store
      .prepare("SELECT position, token, length FROM outbox ORDER BY position LIMIT 1")
      .raw();
    this.#delete = store.prepare("DELETE FROM outbox WHERE position = ?");
  }

  /** Call inside the store's transaction. */
  put(protobuf: Buffer): void {
    this.#mayHoldBatches = true;
    const [position] = this.#end.get([]) as [number];
    withFile(this.#path, (fd) => writeAll(fd, protobuf, position));
    this.#newest = { token: randomInt(1, 2 ** 48), body: protobuf };
    this.#insert.run([position, this.#newest.token, protobuf.length]);
  }

  /** Call outside it. */
  moveToSpool(): void {
    while (this.#mayHoldBatches) {
      const row = this.#oldest.get([]) as [number, number, number] | undefined;
      this.#mayHoldBatches = row !== undefined;
      if (!row) return;
      const [position, token, length] = row;
      if (this.#spool.marks.get(LAST_MOVED) !== token) {
        const body = this.#newest?.token === token ? this.#newest.body : readAt(this.#path, position, length);
        this.#spool.append({ body, encoding: "protobuf", via: "", own: true }, [LAST_MOVED, token]);
      }
      this.#delete.run([position]);
    }
  }
}
