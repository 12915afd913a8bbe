export { commonestValues, countRuns, explain, tailAgainstMedian } from "./analyse/index.ts";
export type { Address } from "./receive/address.ts";
export * from "./report/index.ts";
export {
  type Dimension,
  dividesRuns,
  embeddedStore,
  type Filter,
  type GroupSummary,
  holdsStore,
  journalOf,
  type Location,
  type LogHistogram,
  openFolder,
  openPostgres,
  openToRead,
  type RunReader,
  type Runs,
  readStore,
  readStoreUrl,
  type StoredRun,
  type StoredSummary,
  temporaryStore,
} from "./store/index.ts";
export * from "./tune/index.ts";
export { tuneHeap } from "./tune-heap.ts";

// These are most of the package, and a command that only queries the store needs none.
export const loadService = async () => (await import("./serve.ts")).serve;
export const loadTraceReader = async () => (await import("./assemble/index.ts")).readTraceFiles;
export const loadRepricer = async () => (await import("./reprice/index.ts")).reprice;
export const loadRecorder = async () => (await import("./record.ts")).recordSpans;
