import { type Call, hasFailed, isSameCall } from "./call.ts";
import type { LoopDetector, Sighting } from "./detector.ts";
import type { WorkerHistory } from "./worker-history.ts";

const REPEATS = 5;
/** What looks like noise may be the point, as when a benchmark is run a few times. */
const NOISY_REPEATS = 8;
const RECENT_CALLS = 10;
/** With this many stale calls between the repeats, they are one part of a cycle. */
const STALE_BETWEEN = 3;

/** One call is made again and again with the same result. A call that fails is a retry storm's. */
export class RepeatedCall implements LoopDetector {
  see({ step, verdict }: Call, history: WorkerHistory): Sighting | undefined {
    if (verdict !== "stale" || step.type !== "tool" || hasFailed(step)) return undefined;
    const recent = history.tools.slice(-RECENT_CALLS);
    const same = recent.filter((call) => isSameCall(call.step, step));
    const first = same.findLastIndex((call) => call.verdict !== "stale");
    const calls = same.slice(Math.max(0, first));
    const exact = calls.every((call) => call.step.args === step.args && call.step.result === step.result);
    if (calls.length < (exact ? REPEATS : NOISY_REPEATS)) return undefined;
    const between = recent.slice(recent.indexOf(calls[0] as Call)).filter((call) => !same.includes(call));
    if (between.filter((call) => call.verdict === "stale").length >= STALE_BETWEEN) return undefined;
    const but = exact ? "" : ", but for times, ids and wording";
    return {
      kind: "repeated_call",
      subject: step.name,
      calls,
      describe: (count) => `${step.name} was called ${count} times with the same arguments and result${but}`,
    };
  }
}
