import { connectToRead, connectToWrite } from "./database.ts";
import { Store } from "./store.ts";

export { baselinesOf, createBaselines } from "./baselines.ts";
export { countPathologies, withoutUnknown } from "./column-group.ts";
export type { NumberColumn } from "./columns.ts";
export { holdsStore, requireStore } from "./database.ts";
export { embeddedStore } from "./embedded-store.ts";
export { Grouping } from "./grouping.ts";
export { journalOf, nameJournal } from "./journal.ts";
export { heldWithoutSteps, latestVersions } from "./look-up.ts";
export { once } from "./once.ts";
export type { Selection } from "./selection.ts";
export { snapshotOf } from "./snapshot.ts";
export type { Store } from "./store.ts";

/** The store in a data folder, made if need be. Only one process at a time may add runs to it. */
export const openStore = (dir: string, now?: () => number): Store => new Store(connectToWrite(dir), now);

/** A snapshot of the store in a data folder, which a processor may be writing. */
export const readStore = (dir: string): Store => new Store(connectToRead(dir));

/** An empty store that is gone when closed. It spills to disk as it grows. */
export const temporaryStore = (now?: () => number): Store => new Store(connectToWrite(), now);
