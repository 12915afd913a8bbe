export { asCsv } from "./as-csv.ts";
export { DIMENSION_NAMES, readDimensions, titleOf } from "./dimensions.ts";
export { readEnd, readTime, writeEnd, writeTime } from "./read-time.ts";
export * from "./report.ts";
export { type ShadowTotals, shadowGroups } from "./shadow.ts";
