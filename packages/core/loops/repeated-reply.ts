import { type Call, follows } from "./call.ts";
import type { LoopDetector, Sighting } from "./detector.ts";
import type { WorkerHistory } from "./worker-history.ts";

/** Above the handful of samples that a vote takes. */
const REPLIES = 8;

/** With no tool in between, a model says what it has said before, turn after turn. */
export class RepeatedReply implements LoopDetector {
  see({ step, verdict }: Call, history: WorkerHistory): Sighting | undefined {
    if (step.type !== "model" || verdict !== "stale") return undefined;
    const first = history.replies.findLastIndex((call) => call.verdict !== "stale");
    const calls = history.replies.slice(Math.max(0, first));
    const turns = calls.filter((call, at) => at === 0 || follows(call.step, (calls[at - 1] as Call).step));
    if (turns.length < REPLIES) return undefined;
    return {
      kind: "repeated_reply",
      subject: step.name,
      calls,
      describe: (count) => `${step.name} answered ${count} times in a row with nothing new to say`,
    };
  }
}
