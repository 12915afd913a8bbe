import type { Payload } from "../otlp/index.ts";
import type { Failure } from "./sender.ts";
import { asProtobuf, splitBatch } from "./split.ts";

const FIRST_DELAY_MS = 200;
const MAX_DELAY_MS = 5000;

/** How many failures show that a batch will not pass as it is. The half of one that did not needs fewer. */
const SPLIT_AFTER = { batch: 5, half: 2 };
/** A throttled destination takes some batches and not others, and halving those would only add requests. */
const SPLIT_THROTTLED_AFTER = 10;
/** A single span is given up after about an hour of failing while others pass. */
const GIVE_UP_AFTER = 1000;

/** How long to wait after so many failures in a row, with jitter. */
export const backoffMs = (failures: number): number =>
  Math.min(MAX_DELAY_MS, FIRST_DELAY_MS * 2 ** (failures - 1)) * (0.5 + Math.random() / 2);

/** A batch's place in the spool: the sequences before it and at its end. */
interface Place {
  start: number;
  end: number;
}

/** A batch, or a part of one, that a destination has yet to take. Times are from `performance.now`. */
export class QueuedBatch {
  readonly payload: Payload;
  readonly place: Place;
  sending = false;
  failures = 0;
  lastFailure: Failure | undefined;
  /** A suspect batch is not sent again before this. */
  dueAt = 0;
  readonly #isHalf: boolean;
  /** How often it has failed although another had passed in the meantime. */
  #passedOver = 0;
  #passedOverAt = performance.now();

  /** `isHalf`: it is one half of a batch that was suspect. */
  constructor(payload: Payload, place: Place, isHalf = false) {
    this.payload = payload;
    this.place = place;
    this.#isHalf = isHalf;
  }

  /** Whether its failures seem to be its own, as when it is over a burst limit or a firewall dislikes its text. */
  get suspect(): boolean {
    return this.#isHalf || this.#passedOver > 0;
  }

  get shouldSplit(): boolean {
    if (this.lastFailure?.kind === "retryable") return this.#passedOver >= SPLIT_THROTTLED_AFTER;
    return this.#passedOver > 0 && this.failures >= SPLIT_AFTER[this.#isHalf ? "half" : "batch"];
  }

  get hopeless(): boolean {
    return this.#passedOver >= GIVE_UP_AFTER;
  }

  /** `passedAt` is when the latest attempt that the destination accepted was begun. */
  fail(failure: Failure, passedAt: number): void {
    const now = performance.now();
    if (passedAt >= this.#passedOverAt) {
      this.#passedOver++;
      this.#passedOverAt = now;
    }
    this.lastFailure = failure;
    this.dueAt = now + backoffMs(++this.failures);
  }

  /** None for a single span, or for bytes that are no request. */
  halves(): QueuedBatch[] {
    try {
      const payload = asProtobuf(this.payload);
      const bodies = splitBatch(payload.body);
      return bodies.length < 2
        ? []
        : bodies.map((body) => new QueuedBatch({ ...payload, body }, this.place, this.suspect));
    } catch {
      return [];
    }
  }
}
