import { formatCount } from "../figures.ts";
import { allInput } from "../usage.ts";
import { argsOf, type Call, follows } from "./call.ts";
import type { LoopDetector, Sighting } from "./detector.ts";
import type { WorkerHistory } from "./worker-history.ts";

/** Above the handful of samples that a vote takes. */
const SUMMARIES = 8;
/** A context within this share of its last size has stayed as it was. */
const SAME_SIZE = 0.1;

/** A summary is asked for again and again, and the context is no smaller for it. */
export class StalledCompaction implements LoopDetector {
  #streaks: Map<WorkerHistory, Call[]> | undefined;

  see(call: Call, history: WorkerHistory): Sighting | undefined {
    const { step } = call;
    if (step.type !== "model" || step.outcome !== "ok") return undefined;
    const streak = this.#streaks?.get(history) ?? [];
    const last = streak.at(-1)?.step;
    const change = last ? allInput(step.tokens) / allInput(last.tokens) - 1 : 0;
    if (step.gist?.sign !== "summary") {
      if (change < -SAME_SIZE) this.#streaks?.delete(history);
      return undefined;
    }
    if (last && !follows(step, last)) return undefined;
    const stalled = last && argsOf(last) === argsOf(step) && Math.abs(change) <= SAME_SIZE;
    const calls = stalled ? [...streak.slice(1 - SUMMARIES), call] : [call];
    this.#streaks ??= new Map();
    this.#streaks.set(history, calls);
    // The very same summary each time is a repeated reply.
    if (calls.length < SUMMARIES || calls.slice(1).every((each) => each.verdict === "stale"))
      return undefined;
    const size = formatCount(allInput(step.tokens));
    return {
      kind: "stalled_compaction",
      subject: step.name,
      calls,
      describe: (count) =>
        `${step.name} was asked for a summary ${count} times, and the context stayed at ${size} tokens`,
    };
  }
}
