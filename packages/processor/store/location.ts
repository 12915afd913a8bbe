import {
  embeddedStore,
  openStore,
  readStore,
  requireStore,
  type Store,
  snapshotOf,
} from "./embedded/index.ts";
import type { RunReader, RunStore } from "./questions/index.ts";

/** Where stored runs are: in data folders, or in Postgres. */
export type Location = { folders: string[] } | { url: string };

/** The error leaves the URL out, since it may hold a password. */
export function readStoreUrl(text: string): string {
  const url = text.trim();
  if (/^postgres(ql)?:\/\//.test(url) && (URL.canParse(url) || URL.canParse(url.replace("@/", "@host/"))))
    return url;
  throw new Error(
    "The store's URL must look like postgres://USER:PASSWORD@HOST:5432/DATABASE, with any / ? # or @ in the password percent-encoded. For a data folder, use --data.",
  );
}

/** The client is loaded only for those who use it. */
export const openPostgres = async (url: string): Promise<RunStore> =>
  (await import("./postgres/index.ts")).postgresStore(url);

/** Each `read` sees the store as it is at that moment. */
export async function openToRead(location: Location): Promise<RunReader> {
  if ("url" in location) return openPostgres(location.url);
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

/** The store in a data folder, which must have one. A processor may be writing it too. */
export function openFolder(folder: string): RunStore {
  requireStore(folder);
  return embeddedStore(openStore(folder));
}
