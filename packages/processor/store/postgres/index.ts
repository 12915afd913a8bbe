import type { RunStore } from "../questions/index.ts";
import { alertStore } from "./alert-store.ts";
import { Database } from "./database.ts";
import { expire } from "./expiry.ts";
import { openRuns, openRunsOf } from "./open-runs.ts";
import { Publisher } from "./publisher.ts";
import { reprice } from "./reprice.ts";
import { snapshotOf } from "./snapshot.ts";
import { reading } from "./state.ts";

/** A store that replicas share. It connects when it is first used, and again after any failure. */
export function postgresStore(url: string): RunStore {
  const db = new Database(url);
  const publisher = new Publisher(db);
  return {
    read: (ask) => reading(db, (sql, state) => ask(snapshotOf(sql, state))),
    publish: (replica) => publisher.publish(replica),
    reprice: (filter, change) => reprice(db, filter, change),
    expire: (setting, now) => expire(db, setting, now),
    openRuns: (filter, limit) => reading(db, (sql) => openRuns(sql, filter, limit)),
    openRunsOf: (traceId) => reading(db, (sql) => openRunsOf(sql, traceId)),
    alertStore: (replicaId) => alertStore(db, replicaId),
    close: () => db.close(),
  };
}
