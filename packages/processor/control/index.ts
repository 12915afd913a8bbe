export { createControlApi } from "./api.ts";
export { limitMetrics } from "./metrics.ts";
export { SharedPool } from "./shared-pool.ts";
export type { ControlView, RunControlView } from "./views.ts";
