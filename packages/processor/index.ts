export {
  commonestValues,
  counted,
  type Dimension,
  explain,
  formatCount,
  formatKept,
  formatPercent,
  formatRatio,
  type GroupSummary,
  type LogHistogram,
  type Spread,
  summarise,
  tailAgainstMedian,
} from "./analyse/index.ts";
export { log } from "./log.ts";
export { type Address, parseAddress } from "./receive/address.ts";
export * from "./report/index.ts";
export {
  holdsStore,
  readStore,
  type Selection,
  type Store,
  type StoredRun,
  type StoredSummary,
  temporaryStore,
} from "./store/index.ts";
export * from "./tune/index.ts";
export { tuneHeap } from "./tune-heap.ts";

// These two are most of the package, and a command that only queries the store needs neither.
export const loadService = async () => (await import("./serve.ts")).serve;
export const loadTraceReader = async () => (await import("./assemble/index.ts")).readTraceFiles;
