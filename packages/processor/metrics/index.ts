export { counter, family, gauge, METRICS_CONTENT_TYPE, type Sample } from "./exposition.ts";
export { labelValue } from "./label-cap.ts";
export { createMetrics } from "./metrics.ts";
