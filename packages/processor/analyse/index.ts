export { explain } from "./explain.ts";
export { commonestValues, countRuns, summaryOf } from "./rankings.ts";
export { aroundMedian, compareShapes, tailAgainstMedian } from "./shape.ts";
export { type Timeline, timeline } from "./timeline.ts";
