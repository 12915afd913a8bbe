export * from "./embedded/index.ts";
export * from "./location.ts";
export * from "./questions/index.ts";
export {
  BASES,
  OUTCOMES,
  SHADOW_KINDS,
  type StoredRun,
  type StoredSummary,
  withEarlierPrices,
  withPrices,
} from "./records/index.ts";
