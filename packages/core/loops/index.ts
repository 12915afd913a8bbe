export { type Baseline, MIN_BASELINE_RUNS } from "./baseline.ts";
export { missOf } from "./cache-miss.ts";
export { endOf } from "./call.ts";
export { fanOutOf } from "./fan-out.ts";
export { findPathologies } from "./find-pathologies.ts";
export { LoopBreaker, stopsLoops } from "./loop-breaker.ts";
export { asksForSummary, gistOfReply, gistOfTool, MAX_GIST_LENGTH } from "./text/gist.ts";
export { isRepeating, RepetitionWatch } from "./text/repetition.ts";
