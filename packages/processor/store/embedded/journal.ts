import { randomUUID } from "node:crypto";
import type { Bookmark, Changes, Journal } from "../questions/index.ts";
import { rememberedBy } from "./expiry.ts";
import type { Store } from "./store.ts";

const ID = "id";
/** Reading so many holds up spans for about a hundredth of a second. */
const PAGE_RUNS = 500;
/** A page ends with a whole chunk, and no run is so small that one holds more. */
const MOST_IN_CHUNK = 2000;
const PAGE_STEPS = 20_000;

/** A store's history, for another store to follow. */
export function journalOf(store: Store): Journal {
  return {
    id: store.state<string>(ID) ?? firstId(store),
    get retention() {
      return rememberedBy(store, {}, Date.now());
    },
    get keptFrom() {
      return store.keptFrom;
    },
    changesAfter: (bookmark) => changesAfter(store, resumed(store, bookmark)),
  };
}

/** Gives the store the id that it keeps from now on. */
export function nameJournal(store: Store): void {
  if (!store.state(ID)) store.setState(ID, randomUUID());
}

/** For a folder that is only read, as by `copy`. It comes from the oldest run, so that the folder is known again. */
function firstId(store: Store): string {
  if (store.added === store.oldest) return randomUUID();
  const { storedAt, reader } = store.tables.chunkAt(store.oldest);
  return `${reader.summary(0).traceId}-${storedAt}`;
}

/** After a power cut or a restored backup, numbers that were read before belong to other runs, stored later. */
function resumed(store: Store, bookmark: Bookmark | undefined): Bookmark {
  if (!bookmark) return { run: 0, removal: store.tables.lastRemoval(), storedAt: 0 };
  const last = Math.min(bookmark.run, store.added) - 1;
  if (last < store.oldest) return { ...bookmark, run: Math.min(bookmark.run, store.added) };
  if (last === bookmark.run - 1 && store.tables.chunkAt(last).storedAt === bookmark.storedAt) return bookmark;
  const run = Math.min(last + 1, store.tables.firstStoredSince(bookmark.storedAt, 0) ?? Infinity);
  return { run, removal: 0, storedAt: 0 };
}

function changesAfter(store: Store, from: Bookmark): Changes {
  const added: Changes["added"] = [];
  const start = Math.max(from.run, store.oldest);
  const removed = new Set(store.tables.removedFrom({ first: start, size: PAGE_RUNS + MOST_IN_CHUNK }));
  let { run: next, storedAt: lastStoredAt } = { ...from, run: start };
  for (let steps = 0; next < Math.min(store.added, start + PAGE_RUNS) && steps < PAGE_STEPS; ) {
    const { first, size, storedAt, reader } = store.tables.chunkAt(next);
    for (; next < first + size; next++) {
      if (removed.has(next)) continue;
      const run = reader.run(next - first);
      steps += run.steps.length;
      added.push({ number: next, storedAt, run });
    }
    lastStoredAt = storedAt;
  }

  // A removal waits until the runs are caught up with, so that no run is gone before its replacement has come.
  const removals = next < store.added ? [] : store.tables.removalsAfter(from.removal, PAGE_RUNS);
  return {
    added,
    removed: removals.flatMap(([, number]) => {
      if (number >= start) return [];
      const { first, reader } = store.tables.chunkAt(number);
      return [{ number, traceId: reader.summary(number - first).traceId }];
    }),
    bookmark: { run: next, removal: removals.at(-1)?.[0] ?? from.removal, storedAt: lastStoredAt },
    more: next < store.added || removals.length === PAGE_RUNS,
  };
}
