import { endOf, type RunRecord } from "../../../core/index.ts";
import type { Turn } from "./find-conversations.ts";

/** The run of a conversation ends with its last reply, give or take this much. */
const WITH_LAST_REPLY_MS = 50;

type Stretch = [from: number, to: number];

/**
 * Takes the time for which the live run's wall clock stood still out of its steps' starts.
 *
 * @returns The run's duration without that time.
 */
export function takeOutWaits(run: RunRecord, steps: readonly Turn[]): number {
  const waits = [...pausesOf(run), ...betweenTurns(run, steps)].sort((a, b) => a[0] - b[0]);
  let next = 0;
  let stoodMs = 0;
  let stoodUntil = 0;
  const onClock = (ms: number) => {
    for (let wait = waits[next]; wait && wait[0] < ms; wait = waits[++next]) {
      stoodMs += Math.max(0, wait[1] - Math.max(wait[0], stoodUntil));
      stoodUntil = Math.max(stoodUntil, wait[1]);
    }
    return ms - stoodMs;
  };
  for (const step of steps) step.startMs = onClock(step.startMs);
  return onClock(run.durationMs);
}

/** A run that asked for more at its ceiling waited until its next step was sent or refused. */
const pausesOf = ({ events, steps, durationMs }: RunRecord): Stretch[] =>
  events
    .filter(({ name }) => name === "pause")
    .map(({ atMs }) => [atMs, steps.find(({ startMs }) => startMs > atMs)?.startMs ?? durationMs]);

/** From each answer, with nothing else under way, until the call that continues it. */
function betweenTurns(run: RunRecord, steps: readonly Turn[]): Stretch[] {
  const waits: Stretch[] = [];
  let last: Turn | undefined;
  for (const step of steps) {
    // Only calls that passed the gate have a hold.
    const answered = last?.type === "model" && last.outcome === "ok" && last.toolCalls === 0 && last.held > 0;
    const continues = step.type === "model" && step.conversation === last?.conversation;
    if (last && answered && continues && step.startMs > endOf(last)) waits.push([endOf(last), step.startMs]);
    if (!last || endOf(step) >= endOf(last)) last = step;
  }
  // A stored run does not say what bounded it, but code that wraps its calls usually goes on after them.
  return last && run.durationMs - endOf(last) <= WITH_LAST_REPLY_MS ? waits : [];
}
