import { REFLECTION } from "../ledger/index.ts";
import type { Step } from "../trajectory.ts";
import { allInput } from "../usage.ts";
import { argsOf, type Call, endOf, hasFailed, isSameCall, isSameResult } from "./call.ts";

/** Long enough to see a cycle of this many calls come round. */
const REMEMBERED_CALLS = 32;

/** A shorter pause is only the time that a tool takes. */
const LEAST_WAIT_MS = 4000;
/** Patience has an end: each second of a pause earns this many polls, so 15 at five seconds and 360 at two minutes. */
const POLLS_PER_SECOND = 3;

/** A shorter reply, such as a label, may well be right every time. */
const LEAST_REPLY_TOKENS = 12;
/** A turn that adds no more than this to the prompt only urges the model on. */
const MOST_NUDGE_TOKENS = 100;

/** What one worker did lately, and whether it is getting anywhere. Workers' steps interleave, so each has its own. */
export class WorkerHistory {
  /** Tool calls, oldest first. */
  readonly tools: Call[] = [];
  /** Model calls that answered in words alone, oldest first. */
  readonly replies: Call[] = [];
  /** The tool calls since the last that made progress. */
  readonly sinceProgress: Call[] = [];
  /** Whether all it has done is reflect, as a critic does. */
  onlyReflects = true;
  #lastModel: Call | undefined;
  #busyUntil: number | undefined;
  #pauseMs = 0;

  add(step: Step, index: number): Call {
    const isTool = step.type === "tool";
    const askedBy = isTool ? this.#lastModel : undefined;
    const call: Call = { step, index, askedBy, verdict: "other", repeats: false, waits: 0, pauseMs: 0 };
    this.#time(step);
    if (!isTool) this.#lastModel = call;
    if (step.kind !== REFLECTION) this.onlyReflects = false;
    if (!isTool && !step.gist?.result) return call;

    const recent = isTool ? this.tools : this.replies;
    call.pauseMs = this.#pauseMs;
    this.#pauseMs = 0;
    call.verdict = this.#judge(call, recent);
    remember(recent, call);
    if (isTool && call.verdict === "progress") this.sinceProgress.length = 0;
    else if (isTool) remember(this.sinceProgress, call);
    return call;
  }

  /** Time in a model is not waiting, and nor is the time that a call takes to fail or the back-off after it. */
  #time(step: Step): void {
    const idle = step.startMs - (this.#busyUntil ?? step.startMs);
    this.#busyUntil = Math.max(this.#busyUntil ?? 0, endOf(step));
    const own = step.type === "tool" ? step.durationMs : 0;
    this.#pauseMs = step.outcome === "ok" ? Math.max(this.#pauseMs, idle, own) : 0;
  }

  #judge(call: Call, recent: readonly Call[]): Call["verdict"] {
    const { step } = call;
    const known = argsOf(step) !== "";
    const same = known ? recent.findLastIndex((each) => isSameCall(each.step, step)) : -1;
    const at = Math.max(same, saidBefore(step, recent));
    const earlier = recent[at];
    if (earlier) {
      call.repeats = isSameResult(earlier.step, step);
      const movedOn = this.#movedOn(call, earlier, recent.slice(at + 1));
      if (call.repeats) return movedOn ? "check" : "stale";
      if (hasFailed(step)) return movedOn ? "check" : "setback";
      if (recent.some((each) => isSameCall(each.step, step) && isSameResult(each.step, step))) return "other";
    }
    if (hasFailed(step)) return "setback";
    return known && this.#echoes(step) ? "echo" : "progress";
  }

  #movedOn(call: Call, earlier: Call, between: readonly Call[]): boolean {
    const { step } = call;
    const others = step.type === "tool" ? between : [...between, ...this.tools];
    // The rest of a batch does nothing for the one call in it that fails.
    const inBatch = ({ step: other }: Call) =>
      hasFailed(step) && other.name === step.name && (overlap(other, step) || overlap(other, earlier.step));
    if (others.some((each) => each.verdict === "progress" && each.index > earlier.index && !inBatch(each)))
      return true;
    const pauseMs = between.reduce((most, each) => Math.max(most, each.pauseMs), call.pauseMs);
    if (pauseMs < LEAST_WAIT_MS) return false;
    call.waits = earlier.waits + 1;
    return call.waits <= (pauseMs / 1000) * POLLS_PER_SECOND;
  }

  /** Tools that write all answer alike, with "ok" or "done", so an acknowledgement is no echo. */
  #echoes(step: Step): boolean {
    if (step.type !== "tool" || step.gist?.sign === "acknowledgement") return false;
    return this.sinceProgress.some(
      (each) => each.repeats && each.step.name === step.name && isSameResult(each.step, step),
    );
  }
}

function remember(calls: Call[], call: Call): void {
  if (calls.push(call) > REMEMBERED_CALLS) calls.shift();
}

const overlap = (a: Step, b: Step): boolean => a.startMs < endOf(b) && b.startMs < endOf(a);

/** Where a model last said this, if its conversation has gone on by nudges alone since then. Else -1. */
function saidBefore(step: Step, replies: readonly Call[]): number {
  let later = step;
  for (let at = step.type === "model" ? replies.length - 1 : -1; at >= 0; at--) {
    const earlier = (replies[at] as Call).step;
    const said = earlier.tokens.output;
    const added = allInput(later.tokens) - allInput(earlier.tokens) - said;
    if (said < LEAST_REPLY_TOKENS || added < 0 || added > MOST_NUDGE_TOKENS) break;
    if (isSameResult(earlier, step)) return at;
    later = earlier;
  }
  return -1;
}
