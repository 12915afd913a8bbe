import { setTimeout as sleep } from "node:timers/promises";
import { log } from "../log.ts";
import { gauge } from "../metrics/index.ts";
import { type Replica, type RunStore, StoreUnavailable } from "../store/index.ts";

const EVERY_MS = 500;
const RETRY_MS = 2000;
/** How long a start, a view of the page or a stop waits for the store. */
const PATIENCE_MS = { start: 3000, view: 1000, stop: 2000 };

/** Keeps the store up to date with what this replica records. While the store is down, runs wait in the data folder. */
export class Publishing {
  readonly #store: RunStore;
  readonly #replica: Replica;
  #timer: NodeJS.Timeout | undefined;
  #underWay: Promise<void> | undefined;
  #failure: { error: unknown; at: number } | undefined;
  #stopped = false;
  /** Everything that was recorded before this is in the store. */
  #publishedAt = performance.now();

  constructor(store: RunStore, replica: Replica) {
    this.#store = store;
    this.#replica = replica;
  }

  /** Throws if the store answers and refuses, as for a wrong password. One that is down is no reason not to start. */
  async start(): Promise<void> {
    await this.catchUp(PATIENCE_MS.start);
    if (this.#failure && !(this.#failure.error instanceof StoreUnavailable)) throw this.#failure.error;
    this.#timer = setInterval(() => this.#publish(), EVERY_MS);
  }

  /** Resolves once what has been recorded so far is in the store, or that has failed or is taking long. */
  async catchUp(patienceMs = PATIENCE_MS.view): Promise<void> {
    const published = Promise.resolve(this.#underWay).then(() => this.#publish());
    await Promise.race([published, sleep(patienceMs, undefined, { ref: false })]);
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    await this.catchUp(PATIENCE_MS.stop);
    // What is cut off now is published after the next start.
    this.#stopped = true;
  }

  metrics(): string {
    const help = "How long ago the store last had every run that this replica had recorded.";
    const seconds = Math.round(performance.now() - this.#publishedAt) / 1000;
    return gauge("runledger_store_lag_seconds", help, seconds);
  }

  #publish(): Promise<void> | undefined {
    const started = performance.now();
    if (this.#underWay || this.#stopped || started - (this.#failure?.at ?? -Infinity) < RETRY_MS)
      return this.#underWay;
    this.#underWay = this.#store
      .publish(this.#replica)
      .then(
        () => {
          if (this.#failure) log.info("the store is back, and has caught up");
          this.#failure = undefined;
          this.#publishedAt = started;
        },
        (error) => {
          if (this.#stopped) return;
          if (String(error) !== String(this.#failure?.error))
            log.error("cannot publish runs; they wait in the data folder", { error });
          this.#failure = { error, at: performance.now() };
        },
      )
      .finally(() => {
        this.#underWay = undefined;
      });
    return this.#underWay;
  }
}
