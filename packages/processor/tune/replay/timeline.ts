import { endOf, type Step } from "../../../core/index.ts";
import type { Recording } from "./recording.ts";

/**
 * When each step starts in a replay. Spans don't say which step needed which, so a step follows all that
 * had ended before it started, after the same pause. A wait therefore delays what comes after it.
 */
export class Timeline {
  readonly #steps: readonly Step[];
  readonly #byEnd: number[];
  readonly #endedAt: (number | undefined)[] = [];
  #next = 0;
  /** How many of `#byEnd` the next step follows, and when the last of them ended, then and now. */
  #followed = 0;
  #recordedMs = 0;
  #replayedMs = 0;

  constructor({ steps, byEnd }: Recording) {
    this.#steps = steps;
    this.#byEnd = byEnd;
  }

  /** `Infinity` while the next step's forerunners are not over, or when there is none. */
  nextStart(): number {
    const next = this.#steps[this.#next];
    return next ? this.timeOf(next.startMs) : Infinity;
  }

  /** Starts the next step and returns its index. */
  take(): number {
    return this.#next++;
  }

  ended(index: number, now: number): void {
    this.#endedAt[index] = now;
  }

  /** Where a recorded time falls in the replay. Times are asked for in order. */
  timeOf(recordedMs: number): number {
    for (; this.#followed < this.#byEnd.length; this.#followed++) {
      const index = this.#byEnd[this.#followed] as number;
      const end = endOf(this.#steps[index] as Step);
      if (end > recordedMs || index >= this.#next) break;
      const endedAt = this.#endedAt[index];
      if (endedAt === undefined) return Infinity;
      this.#recordedMs = end;
      this.#replayedMs = Math.max(this.#replayedMs, endedAt);
    }
    return this.#replayedMs + recordedMs - this.#recordedMs;
  }
}
