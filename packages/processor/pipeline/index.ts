export { ownMetrics } from "./own-metrics.ts";
export { Pipeline } from "./pipeline.ts";
export { Publishing } from "./publishing.ts";
