/**
 * The time that counts against a run's `wallClock` ceiling. It stands still while it is suspended, and
 * while the clock of a run above it is.
 */
export class WallClock {
  readonly #parent: WallClock | undefined;
  readonly #startedAt: number;
  /** How long the parent had stood still when this clock started. */
  readonly #parentStood: number;
  /** These two are on the parent's clock, so that time for which both stand still is taken off once. */
  #stood = 0;
  #suspendedAt: number | undefined;
  #suspensions = 0;

  constructor(now: number, parent?: WallClock) {
    this.#parent = parent;
    this.#startedAt = now;
    this.#parentStood = parent ? now - parent.read(now) : 0;
  }

  /** By how much the suspensions that are over have put its deadlines off. */
  get delayMs(): number {
    return this.#stood + Math.max(0, (this.#parent?.delayMs ?? 0) - this.#parentStood);
  }

  /** What `now` would be had the clock never stood still. */
  read(now: number): number {
    return (this.#suspendedAt ?? this.#readParent(now)) - this.#stood;
  }

  elapsed(now: number): number {
    return this.read(now) - this.#startedAt;
  }

  /** Stops the clock until the returned function is called. It runs again when every suspension is over. */
  suspend(now: number): (now: number) => void {
    let over = false;
    this.#suspensions++;
    this.#suspendedAt ??= this.#readParent(now);
    return (later) => {
      if (over) return;
      over = true;
      if (--this.#suspensions > 0) return;
      this.#stood += this.#readParent(later) - (this.#suspendedAt as number);
      this.#suspendedAt = undefined;
    };
  }

  #readParent(now: number): number {
    return this.#parent ? this.#parent.read(now) + this.#parentStood : now;
  }
}
