import type { AlertStore } from "../questions/index.ts";
import type { Database } from "./database.ts";

/** Longer than one attempt at a webhook. When the leader dies, another takes over this much later. */
const CLAIM = "10 seconds";

/** The claim is a row and goes by the database's clock, so a replica that is frozen or cut off loses it too. */
export function alertStore(db: Database, replicaId: string): AlertStore {
  const ask = async <Row>(statement: string, values: unknown[] = []) =>
    (await db.transaction("write", (sql) => sql<Row>(statement, values)))[0];
  return {
    async claim() {
      const claimed = await ask<{ term: number }>(
        `UPDATE alerts SET term = term + (holder <> $1)::int, holder = $1, held_until = clock_timestamp() + $2
         WHERE holder = $1 OR held_until < clock_timestamp() RETURNING term`,
        [replicaId, CLAIM],
      );
      return claimed?.term;
    },
    async load() {
      const saved = await ask<{ state: string | null }>("SELECT state FROM alerts");
      return saved?.state ? JSON.parse(saved.state) : undefined;
    },
    async save(state, term) {
      return (
        (await ask("UPDATE alerts SET state = $1 WHERE term = $2 RETURNING term", [
          JSON.stringify(state),
          term,
        ])) !== undefined
      );
    },
    async release() {
      await ask("UPDATE alerts SET held_until = '-infinity' WHERE holder = $1", [replicaId]);
    },
  };
}
