import { AsyncLocalStorage } from "node:async_hooks";
import type { Clock } from "../../run/clock.ts";

const TICK_MS = 250;

export interface Tended {
  /** Does what is due, and says whether to go on calling it. */
  tick(now: number): boolean;
}

/** One timer for all that has something to write soon, so that their writes go as one batch. */
export class Upkeep {
  /** A promise or a timer keeps the run that it was made in alive, and an account outlives its runs. */
  readonly outsideRuns = AsyncLocalStorage.snapshot();
  readonly tended = new Set<Tended>();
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

  tend(tended: Tended): void {
    this.tended.add(tended);
    if (this.#armed) return;
    this.#armed = true;
    this.outsideRuns(() => this.#clock.at(this.now() + TICK_MS, () => this.#tick(), { keepAlive: false }));
  }

  #tick(): void {
    const now = this.now();
    this.#armed = false;
    for (const each of this.tended) {
      if (each.tick(now)) this.tend(each);
      else this.tended.delete(each);
    }
  }
}
