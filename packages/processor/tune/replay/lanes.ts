import { endOf } from "../../../core/index.ts";
import type { Turn } from "./find-conversations.ts";

/** Each step of a replay looks at every open lane, so any more conversations stay in the main one. */
const MAX_LANES = 256;

/** Indexes of steps that start in turn, and of those that they may have to follow, in order of end. */
export interface Lane {
  starts: number[];
  byEnd: number[];
}

export interface Lanes {
  main: Lane;
  byFirstCall: Map<number, Lane>;
}

/**
 * Spans don't say which step needed which, so a step may have needed any that ended before it. But a conversation
 * whose calls overlapped another's goes at its own pace, in a lane of its own after its first call.
 */
export function lanesOf(steps: readonly Turn[]): Lanes {
  const parallel = parallelConversations(steps);
  const main: Lane = { starts: [], byEnd: [] };
  const firstCalls = new Map<number, number>();
  const lanes = new Map<number, Lane>();
  steps.forEach(({ conversation }, index) => {
    if (!firstCalls.has(conversation)) firstCalls.set(conversation, index);
    else if (parallel.has(conversation) && !lanes.has(conversation) && lanes.size < MAX_LANES)
      lanes.set(conversation, { starts: [], byEnd: [] });
    (lanes.get(conversation) ?? main).starts.push(index);
  });
  main.byEnd = [...steps.keys()].sort((a, b) => endOf(steps[a] as Turn) - endOf(steps[b] as Turn));
  for (const index of main.byEnd) lanes.get((steps[index] as Turn).conversation)?.byEnd.push(index);
  return { main, byFirstCall: new Map([...lanes].map(([id, lane]) => [firstCalls.get(id) as number, lane])) };
}

function parallelConversations(steps: readonly Turn[]): Set<number> {
  const parallel = new Set<number>();
  let longest: Turn | undefined;
  for (const step of steps) {
    if (step.type !== "model") continue;
    if (longest && longest.conversation !== step.conversation && step.startMs < endOf(longest))
      parallel.add(longest.conversation).add(step.conversation);
    if (!longest || endOf(step) > endOf(longest)) longest = step;
  }
  return parallel;
}
