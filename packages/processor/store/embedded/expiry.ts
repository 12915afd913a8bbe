import { setImmediate } from "node:timers/promises";
import type { RetentionSetting } from "../../../core/index.ts";
import { log } from "../../log.ts";
import { DAY_MS, logDeletion, type Retention, settleRetention, USUAL_RETENTION } from "../questions/index.ts";
import { ChunkWriter, withoutSteps } from "../records/index.ts";
import { KEPT, type Store } from "./store.ts";

/** About a tenth of a second's work, after which spans get their turn. */
const RUNS_PER_TURN = 5000;

/** Deletes runs, and then steps, by when they were stored, however old their spans said they were. */
export async function expire(store: Store, setting: RetentionSetting, now: number): Promise<void> {
  const retention = settleRetention(setting, rememberedBy(store, setting, now));
  if (JSON.stringify(store.state(KEPT.retention)) !== JSON.stringify(retention))
    store.setState(KEPT.retention, retention);
  const facts = { store: "data folder", retention };

  const runsFrom = now - retention.totalsMs;
  logDeletion("runs", { ...facts, storedBefore: runsFrom, runs: deleteRuns(store, runsFrom) });

  const stepsFrom = now - retention.stepsMs;
  let runs = 0;
  for (let more = true; more && store.db.open; ) {
    const stripped = deleteSomeSteps(store, stepsFrom);
    runs += stripped;
    more = stripped >= RUNS_PER_TURN;
    if (more) await setImmediate();
  }
  logDeletion("steps", { ...facts, storedBefore: stepsFrom, runs });
}

/** Format 1 did not record its retention. If it holds runs past the 30 days that were usual, it had a longer one. */
export function rememberedBy(store: Store, setting: RetentionSetting, now: number): Retention {
  if (store.state(KEPT.retention) || store.added === store.oldest) return store.retention;
  if (store.tables.chunkAt(store.oldest).storedAt > now - USUAL_RETENTION.stepsMs - DAY_MS)
    return USUAL_RETENTION;
  if (setting.totalsMs === undefined && setting.stepsMs === undefined)
    log.warn(
      "the store has old runs and no record of its retention, so it keeps all until the policy sets one",
    );
  return { totalsMs: Infinity, stepsMs: Infinity };
}

function deleteRuns(store: Store, storedBefore: number): number {
  const oldest = store.tables.firstStoredSince(storedBefore, store.oldest) ?? store.added;
  if (oldest <= store.oldest) return 0;
  return store.transaction(() => {
    const runs = store.from(0, oldest).size - store.from(oldest, oldest).size;
    store.tables.deleteBefore(oldest);
    store.setState(KEPT.oldestRun, oldest);
    store.setState(KEPT.runsFrom, storedBefore);
    store.load();
    return runs;
  });
}

function deleteSomeSteps(store: Store, storedBefore: number): number {
  const start = Math.max(store.oldest, store.state<number>(KEPT.oldestSteps) ?? 0);
  if (start === store.added || store.tables.chunkAt(start).storedAt >= storedBefore) return 0;
  return store.transaction(() => {
    const writer = new ChunkWriter();
    let next = start;
    while (next < Math.min(store.added, start + RUNS_PER_TURN)) {
      const { first, size, storedAt, reader } = store.tables.chunkAt(next);
      if (storedAt >= storedBefore) break;
      for (let index = 0; index < size; index++) {
        const run = reader.run(index);
        writer.add(withoutSteps(run), run.priceVersion);
      }
      store.tables.putChunk(first, storedAt, writer);
      next = first + size;
    }
    store.setState(KEPT.oldestSteps, next);
    store.setState(KEPT.stepsFrom, storedBefore);
    store.load();
    return next - start;
  });
}
