import { AsyncLocalStorage } from "node:async_hooks";
import type { Clock } from "../../run/clock.ts";

/**
 * After its response, a handler's next step follows within this. A worker loop that the handler started waits
 * longer for a job, and that job is no part of the request.
 */
export const PAUSE_MS = 250;
const TICK_MS = 50;

/** However the process has stalled, a pause is over after this. */
const LONGEST_MS = 5000;

/**
 * Times such pauses by the ticks of one timer, for all requests. A process that is busy or starved misses ticks, so
 * time in which a handler could not have taken its step does not cost it its request's budget.
 */
export class PauseTimer {
  readonly #clock: Clock;
  /** A timer that is made inside a request would keep it in memory. */
  readonly #outsideRequests = AsyncLocalStorage.snapshot();
  #ticks = 0;
  #lastTick = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Starts a pause, and gives a function that says whether it is over. */
  start(): () => boolean {
    if (this.#ticks === this.#lastTick) this.#outsideRequests(() => this.#awaitTick());
    const due = this.#ticks + PAUSE_MS / TICK_MS;
    const latest = this.#clock.now() + LONGEST_MS;
    this.#lastTick = due;
    return () => this.#ticks >= due || this.#clock.now() > latest;
  }

  #awaitTick(): void {
    const tick = () => {
      if (++this.#ticks < this.#lastTick) this.#awaitTick();
    };
    this.#clock.at(this.#clock.now() + TICK_MS, tick, { keepAlive: false });
  }
}
