import { MIN_BASELINE_RUNS } from "../../core/index.ts";
import type { AssembledRun } from "./runs-of-trace.ts";

/** Bounds the memory that endless one-off class names can take. The oldest runs are let go. */
const MAX_STEPS = 20_000;

export interface EarlyRun extends AssembledRun {
  priceVersion: string;
}

const keyOf = ({ traceId, spanId }: { traceId: string; spanId: string }) => traceId + spanId;
const sizeOf = ({ run }: EarlyRun) => 1 + run.steps.length;

/** The runs that were stored before their class had a baseline, kept whole until they can be held against one. */
export class EarlyRuns {
  readonly #runs = new Map<string, EarlyRun>();
  readonly #counts = new Map<string, number>();
  readonly #due = new Set<string>();
  #steps = 0;

  add(early: EarlyRun): void {
    const { taskClass } = early.run;
    const count = (this.#counts.get(taskClass) ?? 0) + 1;
    this.#counts.set(taskClass, count);
    if (count >= MIN_BASELINE_RUNS) this.#due.add(taskClass);
    this.#runs.set(keyOf(early.run), early);
    this.#steps += sizeOf(early);
  }

  /** For a run that is revised or removed. */
  forget(run: { traceId: string; spanId: string }): void {
    const early = this.#runs.get(keyOf(run));
    if (!early) return;
    const { taskClass } = early.run;
    const count = (this.#counts.get(taskClass) as number) - 1;
    if (count > 0) this.#counts.set(taskClass, count);
    else this.#counts.delete(taskClass);
    this.#runs.delete(keyOf(run));
    this.#steps -= sizeOf(early);
  }

  sawBaseline(taskClass: string): void {
    if (this.#counts.has(taskClass)) this.#due.add(taskClass);
  }

  /** Takes out the runs whose class has a baseline by now, or enough runs for one. */
  takeDue(): EarlyRun[] {
    const due =
      this.#due.size > 0 ? [...this.#runs.values()].filter(({ run }) => this.#due.has(run.taskClass)) : [];
    this.#due.clear();
    for (const { run } of due) this.forget(run);
    for (const { run } of this.#runs.values()) {
      if (this.#steps <= MAX_STEPS) break;
      this.forget(run);
    }
    return due;
  }
}
