export type { Baseline } from "./baseline.ts";
export { endOf } from "./call.ts";
export { fanOutOf } from "./fan-out.ts";
export { findPathologies } from "./find-pathologies.ts";
export { LoopWatch } from "./loop-watch.ts";
