import type { Step } from "../trajectory.ts";
import { argsOf, type Call, follows, isSameResult } from "./call.ts";
import type { LoopDetector, Sighting } from "./detector.ts";
import type { WorkerHistory } from "./worker-history.ts";

/** Above the three or four attempts that SDKs make by default. */
const SAME_CALL_FAILURES = 5;
/** An agent that changes its arguments often recovers, so it gets longer. */
const ANY_CALL_FAILURES = 8;
const RECENT_TRIES = 10;
/** Enough for a wide batch that is retried whole. */
const REMEMBERED_FAILING_CALLS = 256;

/** Tries that follow one another. Calls in flight together are one try. */
class Tries {
  /** Whether each recent try failed, oldest first. */
  readonly #recent: boolean[] = [];
  #last: Step | undefined;
  /** Failed calls that no sighting has yet. */
  readonly unreported: Call[] = [];

  get lastFailed(): boolean {
    return this.#recent.at(-1) === true;
  }

  /** Returns how many of the recent tries failed. */
  add(call: Call, failed: boolean): number {
    const { step } = call;
    if (!this.#last || follows(step, this.#last)) {
      this.#last = step;
      if (this.#recent.push(failed) > RECENT_TRIES) this.#recent.shift();
    }
    if (failed) this.unreported.push(call);
    return this.#recent.filter(Boolean).length;
  }
}

/** One tool or model fails and is tried again and again, with the same arguments or new ones. */
export class RetryStorm implements LoopDetector {
  /** Only what has failed lately is followed, so a healthy run allocates nothing. */
  #failing: { targets: Map<string, Tries>; calls: Map<string, Tries> } | undefined;

  see(call: Call, history: WorkerHistory): Sighting | undefined {
    const { step } = call;
    const failed = step.outcome === "error" || readsAsSameError(call, history);
    if (!failed && !this.#failing?.targets.size) return undefined;
    this.#failing ??= { targets: new Map(), calls: new Map() };
    const { targets, calls } = this.#failing;
    const targetKey = `${step.worker} ${step.type} ${step.name}`;
    const callKey = `${step.type === "tool" ? argsOf(step) : ""} ${targetKey}`;

    if (!failed) {
      calls.delete(callKey);
      if (targets.get(targetKey)?.add(call, false) === 0) targets.delete(targetKey);
      if (targets.size === 0) calls.clear();
      return undefined;
    }

    // A test that still fails after an edit is not a retry, and nor is one that fails in a new way.
    if (call.verdict === "check") targets.delete(targetKey);
    const ofTarget = triesOf(targets, targetKey);
    if (call.verdict !== "stale" && !ofTarget.lastFailed) calls.delete(callKey);
    const ofCall = triesOf(calls, callKey);
    const anyFailures = ofTarget.add(call, true);
    const sameFailures = ofCall.add(call, true);
    if (anyFailures < ANY_CALL_FAILURES && sameFailures < SAME_CALL_FAILURES) return undefined;
    return {
      kind: "retry_storm",
      subject: step.name,
      calls: (anyFailures >= ANY_CALL_FAILURES ? ofTarget : ofCall).unreported.splice(0),
      describe: (count) => `${step.name} failed ${count} times and was tried again and again`,
    };
  }
}

/** Words of failure may be only what a tool has read, so they count when they are the same each time. */
const readsAsSameError = ({ step, index }: Call, history: WorkerHistory): boolean =>
  step.gist?.sign === "failure" &&
  history.tools.some(
    (each) => each.index < index && each.step.name === step.name && isSameResult(each.step, step),
  );

function triesOf(all: Map<string, Tries>, key: string): Tries {
  const tries = all.get(key) ?? new Tries();
  // A map keeps the order of insertion, so its first key is the one that failed longest ago.
  all.delete(key);
  all.set(key, tries);
  if (all.size > REMEMBERED_FAILING_CALLS) all.delete(all.keys().next().value as string);
  return tries;
}
