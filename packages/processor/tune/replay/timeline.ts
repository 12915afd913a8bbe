import { endOf, type Step } from "../../../core/index.ts";
import type { Lane } from "./lanes.ts";
import type { Recording } from "./recording.ts";

/** When each step starts in a replay. A wait delays what comes after it in its lane. */
export class Timeline {
  readonly #endedAt: (number | undefined)[] = [];
  readonly #main: Cursor;
  /** A lane opens when its first call starts. */
  readonly #byFirstCall: Map<number, Lane>;
  readonly #open: Set<Cursor>;
  readonly #steps: readonly Step[];
  #next: Cursor;

  constructor({ steps, lanes }: Recording) {
    this.#steps = steps;
    this.#main = this.#next = new Cursor(steps, lanes.main, this.#endedAt);
    this.#open = new Set([this.#main]);
    this.#byFirstCall = lanes.byFirstCall;
  }

  /** `Infinity` if no step is left, or each is waiting for an earlier one to end. */
  nextStart(): number {
    let first = Infinity;
    for (const cursor of this.#open) {
      const start = cursor.nextStart();
      if (start >= first) continue;
      first = start;
      this.#next = cursor;
    }
    return first;
  }

  /** Starts the step whose start was last given, and returns its index. */
  take(): number {
    const index = this.#next.take();
    if (this.#next.index === undefined) this.#open.delete(this.#next);
    const lane = this.#byFirstCall.get(index);
    if (lane) this.#open.add(new Cursor(this.#steps, lane, this.#endedAt));
    return index;
  }

  ended(index: number, now: number): void {
    this.#endedAt[index] = now;
  }

  /** Where the recorded run's end falls, once every step is over. */
  endOf(durationMs: number): number {
    return this.#main.timeOf(durationMs);
  }
}

/** How far a replay has got in one lane. A step follows all that had ended before it started, after the same pause. */
class Cursor {
  readonly #steps: readonly Step[];
  readonly #lane: Lane;
  readonly #endedAt: readonly (number | undefined)[];
  #taken = 0;
  /** How many of `byEnd` the next step follows, and when the last of them ended, then and now. */
  #followed = 0;
  #recordedMs = 0;
  #replayedMs = 0;

  constructor(steps: readonly Step[], lane: Lane, endedAt: readonly (number | undefined)[]) {
    this.#steps = steps;
    this.#lane = lane;
    this.#endedAt = endedAt;
  }

  get index(): number | undefined {
    return this.#lane.starts[this.#taken];
  }

  nextStart(): number {
    const { index } = this;
    return index === undefined ? Infinity : this.timeOf((this.#steps[index] as Step).startMs);
  }

  take(): number {
    return this.#lane.starts[this.#taken++] as number;
  }

  /** Where a recorded time falls in the replay. Times are asked for in order. */
  timeOf(recordedMs: number): number {
    const { byEnd } = this.#lane;
    for (; this.#followed < byEnd.length; this.#followed++) {
      const index = byEnd[this.#followed] as number;
      const end = endOf(this.#steps[index] as Step);
      if (end > recordedMs || index >= (this.index ?? Infinity)) break;
      const endedAt = this.#endedAt[index];
      if (endedAt === undefined) return Infinity;
      this.#recordedMs = end;
      this.#replayedMs = Math.max(this.#replayedMs, endedAt);
    }
    return this.#replayedMs + recordedMs - this.#recordedMs;
  }
}
