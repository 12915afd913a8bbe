import { log } from "../log.ts";
import { backoffMs } from "./queued-batch.ts";
import type { Failure } from "./sender.ts";

/** A destination that asks for a longer wait is tried again after this one. */
const MAX_RETRY_AFTER_MS = 300_000;
/** Fewer failed attempts in a row than this may be a passing fault. */
const LASTING_FAILURES = 3;

/** Whether a destination is paused, and when it may next be tried. Times are from `performance.now`. */
export class Pause {
  /** Why it is paused; undefined while it is not. */
  cause: Failure | undefined;
  /** Attempts that failed one after the other. Those that were in flight together count once. */
  failures = 0;
  readonly #destination: string;
  #probeAt = 0;
  /** The destination has asked for silence until then. */
  #quietUntil = 0;

  constructor(destination: string) {
    this.#destination = destination;
  }

  /** Nothing is sent before this. */
  get until(): number {
    return Math.max(this.#probeAt, this.#quietUntil);
  }

  /** Whether it keeps answering with a status that is about itself. */
  get unavailable(): boolean {
    return this.cause?.kind === "unavailable" && this.failures >= LASTING_FAILURES;
  }

  /** Honours `Retry-After`. */
  keepQuiet(ms = 0): void {
    this.#quietUntil = Math.max(this.#quietUntil, performance.now() + Math.min(ms, MAX_RETRY_AFTER_MS));
  }

  /** Begins or prolongs the pause. With `atOnce` the next probe does not wait. */
  fail(cause: Failure, atOnce: boolean): void {
    if (this.cause?.kind !== cause.kind) {
      log.warn("a destination is paused; its batches wait", {
        destination: this.#destination,
        error: cause.cause,
      });
    }
    this.cause = cause;
    this.failures++;
    this.#probeAt = atOnce ? 0 : performance.now() + backoffMs(this.failures);
  }

  end(): void {
    if (this.cause) log.info("a destination is back", { destination: this.#destination });
    this.cause = undefined;
    this.failures = this.#probeAt = 0;
  }
}
