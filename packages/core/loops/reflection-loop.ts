import { REFLECTION } from "../ledger/index.ts";
import type { Step } from "../trajectory.ts";
import { type Call, endOf } from "./call.ts";
import type { LoopDetector, Sighting } from "./detector.ts";
import type { WorkerHistory } from "./worker-history.ts";

const PASSES = 5;
const THE_RUN_ITSELF = -1;

interface Streak {
  passes: number;
  /** The latest pass, and the latest step of any kind. */
  pass: Step;
  last: Step;
  unreported: Call[];
}

/** Reflection passes follow one another with no new evidence from a tool between them. */
export class ReflectionLoop implements LoopDetector {
  #streaks: Map<number, Streak> | undefined;

  see(call: Call, history: WorkerHistory): Sighting | undefined {
    const { step } = call;
    if (step.outcome !== "ok") return undefined;
    // A critic is often a new worker on each pass.
    const owner = history.onlyReflects ? THE_RUN_ITSELF : step.worker;
    let streak = this.#streaks?.get(owner);

    if (step.kind !== REFLECTION) {
      if (step.type === "tool" && call.verdict !== "stale") this.#streaks?.delete(owner);
      else if (streak) streak.last = step;
      return undefined;
    }

    if (!streak) {
      streak = { passes: 1, pass: step, last: step, unreported: [] };
      this.#streaks ??= new Map();
      this.#streaks.set(owner, streak);
    } else if (startsPass(step, streak)) {
      streak.passes++;
      streak.pass = step;
    }
    streak.last = step;
    streak.unreported.push(call);
    if (streak.passes < PASSES) return undefined;
    return {
      kind: "reflection_loop",
      subject: streak.pass.name,
      calls: streak.unreported.splice(0),
      describe: (count) => `${count} reflection calls of ${streak.pass.name} went by without converging`,
    };
  }
}

/** Critics that work at the same time are one pass, and so is a critic with the tools that it calls. */
function startsPass(step: Step, { pass, last }: Streak): boolean {
  if (step.startMs + 1 < endOf(pass)) return false;
  return last.kind !== REFLECTION || last.type === step.type;
}
