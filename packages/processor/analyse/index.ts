export { explain } from "./explain.ts";
export { counted, formatCount, formatKept, formatPercent, formatRatio } from "./figures.ts";
export { commonestValues, countRuns, summaryOf } from "./rankings.ts";
export { aroundMedian, compareShapes, tailAgainstMedian } from "./shape.ts";
export { type Timeline, timeline } from "./timeline.ts";
