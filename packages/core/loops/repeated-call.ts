import { type Call, isSameCall, type Lane } from "./call.ts";
import type { LoopDetector, Sighting } from "./detector.ts";

const REPEATS = 5;
const RECENT_CALLS = 10;
/** With this many stale calls between the repeats, they are one part of a cycle. */
const STALE_BETWEEN = 3;

/** One call is made again and again with the same result. A call that fails is a retry storm's. */
export class RepeatedCall implements LoopDetector {
  see({ step, stale }: Call, lane: Lane): Sighting | undefined {
    if (!stale || step.outcome !== "ok") return undefined;
    const recent = lane.recentLike(step).slice(-RECENT_CALLS);
    const same = recent.filter((call) => isSameCall(call.step, step));
    const lastFresh = same.findLastIndex((call) => !call.stale);
    const calls = same.slice(Math.max(0, lastFresh));
    if (calls.length < REPEATS) return undefined;
    const between = recent.slice(recent.indexOf(calls[0] as Call)).filter((call) => !same.includes(call));
    if (between.filter((call) => call.stale).length >= STALE_BETWEEN) return undefined;
    return {
      kind: "repeated_call",
      subject: step.name,
      calls,
      describe: (count) => `${step.name} was called ${count} times with the same arguments and result`,
    };
  }
}
