import type { Step } from "../trajectory.ts";

/** A step that was sent, judged by what its worker did before it. */
export interface Call {
  step: Step;
  index: number;
  /** For a tool call, the model call before it. That is where a loop's money usually goes. */
  askedBy: { step: Step; index: number } | undefined;
  /**
   * - `progress`: it did or learnt something new.
   * - `check`: it was made before, but there has been progress or a wait since.
   * - `stale`: it got what it got the last time, and nothing has happened since.
   * - `echo`: it is new, and got the very answer of a call that is being repeated.
   * - `setback`: it failed, and is none of those.
   * - `other`: a model call that asks for tools or shows no text, or a result that is back to an earlier one.
   */
  verdict: "progress" | "check" | "stale" | "echo" | "setback" | "other";
  /** It had the same result the last time that it was made. */
  repeats: boolean;
  /** How many times in a row it has been made again after a wait. */
  waits: number;
  /** The longest that its worker waited, since its call before. */
  pauseMs: number;
}

export const isCall = (step: Step): boolean => step.type !== "lease" && step.outcome !== "refused";

export const argsOf = (step: Step): string => step.gist?.args || step.args;

const resultOf = (step: Step): string => step.gist?.result || step.result;

/** It was reported as an error, or its result reads as one. */
export const hasFailed = (step: Step): boolean => step.outcome === "error" || step.gist?.sign === "failure";

export const isSameCall = (a: Step, b: Step): boolean => argsOf(a) === argsOf(b) && a.name === b.name;

/** An unknown result may have changed, as a poll's does. A thrown error has no result to compare. */
export const isSameResult = (a: Step, b: Step): boolean =>
  resultOf(a) === resultOf(b) && a.outcome === b.outcome && (resultOf(a) !== "" || a.outcome !== "ok");

export const endOf = (span: { startMs: number; durationMs: number }): number =>
  span.startMs + span.durationMs;

/** Whether a step is a new try after `last`. Calls that are in flight together are one try. */
export function follows(step: Step, last: Step): boolean {
  const again = step.type === "model" || step.args === last.args;
  // Some clocks give a start in whole milliseconds, so a quick retry can seem to overlap.
  if (again && step.attempt > last.attempt) return step.startMs + 1 >= endOf(last);
  return step.startMs >= endOf(last) && (step.startMs > last.startMs || again);
}
