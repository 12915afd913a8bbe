export * from "./calendar.ts";
export * from "./filter.ts";
export * from "./groups.ts";
export * from "./log-histogram.ts";
export * from "./percentile.ts";
export type * from "./replica.ts";
export * from "./retention.ts";
export * from "./run-store.ts";
export * from "./shadow-label.ts";
