export { BASES, OUTCOMES } from "./chunk-format.ts";
export { ChunkReader } from "./chunk-reader.ts";
export { ChunkWriter } from "./chunk-writer.ts";
export { Dictionary } from "./dictionary.ts";
export { modelShares, withoutSteps } from "./model-shares.ts";
export { SHADOW_KINDS, shadowCode } from "./shadow-kinds.ts";
export { withEarlierPrices, withPrices } from "./step-prices.ts";
export * from "./stored-run.ts";
