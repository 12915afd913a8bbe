import { AsyncLocalStorage } from "node:async_hooks";
import type { Clock } from "../../run/clock.ts";

const TICK_MS = 250;

export interface TickerTask {
  /** Does what is due, and says whether to go on calling it. */
  tick(now: number): boolean;
}

/** One timer for all that has something to write to the pool soon, so that the writes go as one batch. */
export class Ticker {
  /** Runs a function outside every run. A promise or timer that is made inside one keeps that run in memory. */
  readonly outsideRuns = AsyncLocalStorage.snapshot();
  readonly tasks = new Set<TickerTask>();
  readonly #clock: Clock;
  #armed = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  now(): number {
    return this.#clock.now();
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.#clock.at(this.now() + ms, resolve));
  }

  add(task: TickerTask): void {
    this.tasks.add(task);
    if (this.#armed) return;
    this.#armed = true;
    this.outsideRuns(() => this.#clock.at(this.now() + TICK_MS, () => this.#tick(), { keepAlive: false }));
  }

  #tick(): void {
    const now = this.now();
    this.#armed = false;
    for (const task of this.tasks) {
      if (task.tick(now)) this.add(task);
      else this.tasks.delete(task);
    }
  }
}
