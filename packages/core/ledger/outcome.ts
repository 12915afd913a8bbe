import type { RunEvent, RunStatus } from "../trajectory.ts";
import type { Refusal } from "./refusal.ts";
import type { Rung } from "./rungs.ts";

/**
 * Why a run is not plainly `ok`. A rung is a reason once it has changed a step.
 *
 * @example
 * if (result.reasons.includes("final_answer")) console.log("The answer was asked for early.");
 */
export type Reason =
  | Rung
  | "exhausted"
  | "loop"
  | "step_refused"
  | "output_cut"
  | "child_exhausted"
  | "unverified"
  | "not_escalated"
  | "overrun"
  | "ungated";

/** These say that the figures are off, not that the work was changed. */
export const REMARKS: readonly string[] = ["overrun", "ungated"] satisfies Reason[];

/** An agent that swallows this many refusals in a row is spinning, and its run ends. */
const MAX_REFUSALS_IN_A_ROW = 1000;

/** What the policy has done to one run, from which its status follows. */
export class Outcome {
  /** Each reason once, in order. In shadow mode they are what enforcement would have done. */
  readonly events: RunEvent[] = [];
  /** The refusal that ended the run. */
  ended: Refusal | undefined;
  /** Whether a verification step has succeeded. */
  verified = false;
  #blocked: Refusal | undefined;
  #refusalsInARow = 0;
  readonly #startedAt: number;

  constructor(startedAt: number) {
    this.#startedAt = startedAt;
  }

  has(reason: Reason): boolean {
    return this.events.some((event) => event.name === reason);
  }

  note(reason: Reason, now: number): void {
    if (!this.has(reason)) this.events.push({ name: reason, atMs: now - this.#startedAt });
  }

  refused(refusal: Refusal, now: number): void {
    if (refusal.severity === "ends" || ++this.#refusalsInARow >= MAX_REFUSALS_IN_A_ROW)
      this.end(refusal, now);
    else this.note("step_refused", now);
    if (refusal.severity === "blocks") this.#blocked = refusal;
  }

  end(refusal: Refusal, now: number): void {
    this.ended ??= refusal;
    this.note("exhausted", now);
  }

  admitted(): void {
    this.#refusalsInARow = 0;
  }

  /** The run has got past the steps that were refused before. */
  answered(): void {
    this.#blocked = undefined;
  }

  get exceeded(): Refusal | undefined {
    return this.ended ?? this.#blocked;
  }

  get reasons(): Reason[] {
    return this.events.map((event) => event.name as Reason);
  }

  get status(): RunStatus {
    if (this.exceeded) return "exhausted";
    return this.events.some((event) => !REMARKS.includes(event.name)) ? "degraded" : "ok";
  }
}
