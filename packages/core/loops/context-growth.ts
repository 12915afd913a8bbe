import { formatCount } from "../figures.ts";
import { allInput } from "../usage.ts";
import { farAbove } from "./baseline.ts";
import { commonest, findingOf, indexesWhere, type ShapeDetector } from "./detector.ts";

const TOKENS_MARGIN = 2000;

/** Input per model call far above the class's usual. The finding has the calls that were that large. */
export const contextGrowth: ShapeDetector = ({ steps }, { baseline }, found) => {
  if (!baseline?.inputPerCall) return;
  let calls = 0;
  let total = 0;
  for (const step of steps) {
    const input = step.type === "model" ? allInput(step.tokens) : 0;
    if (input > 0) calls++;
    total += input;
  }
  const limit = farAbove(baseline.inputPerCall, TOKENS_MARGIN);
  if (calls === 0 || total < limit * calls) return;
  const indexes = indexesWhere(steps, (step) => step.type === "model" && allInput(step.tokens) >= limit);
  const subject = commonest(indexes.map((index) => steps[index]?.name ?? ""));
  const [mean, usual] = [total / calls, baseline.inputPerCall].map(formatCount);
  const what = `${subject} read ${mean} tokens a call where ${usual} is usual`;
  found.push(findingOf(steps, { kind: "context_growth", subject, indexes, what }));
};
