import {
  embeddedStore,
  openStore,
  readStore,
  requireStore,
  type Store,
  snapshotOf,
} from "./embedded/index.ts";
import type { RunReader, RunStore } from "./questions/index.ts";

/** Where stored runs are. */
export type Location = { folders: string[] };

/** Each `read` sees the store as it is at that moment. */
export async function openToRead(location: Location): Promise<RunReader> {
  return {
    async read(ask) {
      const stores: Store[] = [];
      try {
        for (const folder of location.folders) stores.push(readStore(folder));
        return await ask(snapshotOf(stores));
      } finally {
        for (const store of stores) store.close();
      }
    },
    close: async () => {},
  };
}

/** A store that exists already, and that a processor may be writing too. */
export async function openToWrite(location: { folder: string }): Promise<RunStore> {
  requireStore(location.folder);
  return embeddedStore(openStore(location.folder));
}
