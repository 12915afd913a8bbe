import type { RunSummary } from "../../../core/index.ts";
import { type Journal, type Replica, USUAL_RETENTION } from "../questions/index.ts";
import type { Database, Sql } from "./database.ts";
import { openChanges, publishOpenRuns } from "./open-runs.ts";
import { publishRuns } from "./publish-runs.ts";
import { retentionOf, type State, setState, writing } from "./state.ts";

/** How often an idle replica says that it is alive. That is also how it notices a database restored from a backup. */
const HEARTBEAT_MS = 10_000;

/** What Postgres is known to hold of a replica. */
interface Published {
  id: number;
  /** As JSON; null before the first page. */
  bookmark: string | null;
  openRuns: Set<RunSummary>;
  at: number;
}

/** Copies a replica's history into Postgres. Each page is committed with its bookmark, so none is lost or doubled. */
export class Publisher {
  readonly #db: Database;
  /** Absent at first and after a failure, when a commit may or may not have gone through. */
  #published: Published | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(db: Database) {
    this.#db = db;
  }

  publish(replica: Replica): Promise<void> {
    const done = this.#last.then(async () => {
      while (await this.#publishPage(replica));
    });
    this.#last = done.catch(() => {
      this.#published = undefined;
    });
    return done;
  }

  /** Returns whether there is more. */
  async #publishPage(replica: Replica): Promise<boolean> {
    this.#published ??= await writing(this.#db, (sql, state) => enrol(sql, state, replica.journal));
    const published = this.#published;
    const changes = replica.journal.changesAfter(JSON.parse(published.bookmark ?? "null") ?? undefined);
    const open = openChanges(replica, published.openRuns);
    const bookmark = JSON.stringify(changes.bookmark);
    const idle = bookmark === published.bookmark && open.added.length + open.gone.length === 0;
    if (idle && performance.now() - published.at < HEARTBEAT_MS) return false;

    const followed = await writing(this.#db, async (sql) => {
      const moved = await sql(
        `UPDATE replicas SET bookmark = $1, seen_at = now()
         WHERE id = $2 AND folder = $3 AND bookmark IS NOT DISTINCT FROM $4 RETURNING id`,
        [bookmark, published.id, replica.journal.id, published.bookmark],
      );
      if (moved.length === 0) return false;
      await publishRuns(sql, { replica: published.id, stepsMs: replica.journal.retention.stepsMs }, changes);
      await publishOpenRuns(sql, { id: published.id, replica }, open);
      return true;
    });
    if (!followed) {
      this.#published = undefined;
      return true;
    }
    for (const run of open.gone) published.openRuns.delete(run);
    for (const run of open.added) published.openRuns.add(run);
    Object.assign(published, { bookmark, at: performance.now() });
    return changes.more || open.more;
  }
}

/** Registers a data folder, or finds how far it was published. Its open runs are sent afresh. */
async function enrol(sql: Sql, state: State, journal: Journal): Promise<Published> {
  await sql(
    "INSERT INTO replicas (folder) SELECT $1 WHERE NOT EXISTS (SELECT FROM replicas WHERE folder = $1)",
    [journal.id],
  );
  const rows = await sql<Pick<Published, "id" | "bookmark">>(
    "SELECT id, bookmark FROM replicas WHERE folder = $1",
    [journal.id],
  );
  const { id, bookmark } = rows[0] as (typeof rows)[0];
  await sql("DELETE FROM open_runs WHERE replica = $1", [id]);
  if (bookmark === null) await inherit(sql, state, journal);
  return { id, bookmark, openRuns: new Set(), at: -Infinity };
}

/** A folder that kept its runs longer than usual must not lose them by moving here. Nor must its gaps be forgotten. */
async function inherit(sql: Sql, state: State, { retention, keptFrom }: Journal): Promise<void> {
  const kept = { ...retentionOf(state) };
  for (const part of ["totalsMs", "stepsMs"] as const)
    if (retention[part] > USUAL_RETENTION[part]) kept[part] = Math.max(kept[part], retention[part]);
  await setState(sql, "retention", { ...kept, totalsMs: Math.max(kept.totalsMs, kept.stepsMs) });
  if (keptFrom !== undefined) await setState(sql, "keptFrom", Math.max(keptFrom, state.keptFrom ?? 0));
}
