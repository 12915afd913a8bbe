import {
  Account,
  type Demand,
  type Dimension,
  limitOn,
  type Refusal,
  refusal,
  type Wait,
} from "../../../core/index.ts";
import type { Draw, Drawn } from "../../../pool/index.ts";
import type { FundingSource } from "../../run/funding.ts";
import { AllowanceSize } from "./allowance.ts";
import { type Asked, NO_DRAW, type PoolCounter, PoolPart } from "./pool-part.ts";
import type { Ticker, TickerTask } from "./ticker.ts";

export interface DrawnOptions {
  counter: PoolCounter;
  role: "pool" | "limit";
  dimension: Dimension;
  /** The ceiling's name. */
  name: string;
  /** In words, such as `the limit of $200.00 for tenant "acme"`. */
  title(latest: Drawn | undefined): string;
  resetsAt?: string | undefined;
  /** Hears each answer, and again when a step is refused for want of money. */
  onUse?(latest: Drawn, refused: boolean): void;
}

/** After a draw comes up short, steps make do with what is here for this long. Then it goes back. */
const SHORT_MS = 250;
/** How often a step that waits for other processes asks again. */
const POLL_MS = 100;
/** How often spend is written. */
const REPORT_MS = 1000;
/** How often an allowance is renewed, so that it does not expire. */
const RENEW_MS = 5000;
/** An allowance that no step has used for this long goes back. */
const IDLE_MS = 10_000;

/**
 * What the latest draw for a step got.
 * - `roomy`: all that it wanted.
 * - `low`: what it needed, but less than it wanted.
 * - `short`: less than it needed, and no more is to come.
 * - `contended`: less than it needed, but other processes may give enough back.
 * - `down`: no answer.
 */
type State = "roomy" | "low" | "short" | "contended" | "down";

/** An account for a counter in the pool. Its limit is what this process has drawn, so steps are checked without asking. */
export class DrawnAccount extends Account implements FundingSource, TickerTask {
  admitting = false;
  /** Whether steps go on while the counter cannot be reached. */
  allowsWhenDown = false;
  readonly part: PoolPart;
  readonly #options: DrawnOptions;
  readonly #ticker: Ticker;
  readonly #size = new AllowanceSize();
  #state: State = "roomy";
  /** The pool's latest answer. */
  #latest: Drawn | undefined;
  #refusal: Refusal | undefined;
  #writing: Promise<void> | undefined;
  #closed = false;
  #usedAt = -Infinity;
  #answeredAt = -Infinity;
  #writtenAt = -Infinity;
  /** When the counter last changed. A step gives up waiting for other processes once it has stood still. */
  #movedAt = 0;

  constructor(options: DrawnOptions, ticker: Ticker) {
    super({ role: options.role, name: options.name, limit: limitOn(options.dimension, 0) });
    this.#options = options;
    this.#ticker = ticker;
    this.part = new PoolPart(this, options.dimension, options.counter);
  }

  /** Outside admission, as for a quote, what could be drawn counts too. */
  override roomOnceSettled(dimension: Dimension): number {
    const drawn = super.roomOnceSettled(dimension);
    if (this.admitting || this.#closed || dimension !== this.#options.dimension) return drawn;
    this.part.peek();
    return Math.max(drawn, this.inFlight[dimension]) + this.part.free;
  }

  /** The top-ups and grants that the counter has had, by the pool's latest answer. */
  get added(): number {
    return this.#latest?.added ?? 0;
  }

  override get refills(): boolean {
    return this.#state === "roomy" || this.#state === "low";
  }

  cover({ need, needAlone = need, want }: Demand, contenders: number, patienceMs: number): Wait | undefined {
    const { dimension } = this.#options;
    const { part } = this;
    const needed = Math.ceil((contenders === 1 && this.#isAlone ? needAlone : need)[dimension]);
    const worstCase = Math.max(needed, Math.ceil(want[dimension]));
    if (worstCase === 0 || this.#closed) return undefined;
    const now = this.#ticker.now();
    if (now > this.#usedAt + REPORT_MS) this.#movedAt = now;
    this.#usedAt = now;
    this.#ticker.add(this);
    this.#size.observe(worstCase, this.spent[dimension]);
    if (part.hasExpired || part.allowance < 0) part.allowance = 0;

    const wanted = worstCase * contenders;
    if (this.allowsWhenDown && (this.#state === "down" || this.#options.counter.isDown()))
      part.allowance = wanted;
    if (part.allowance >= wanted) return this.#refill(part.allowance - wanted);
    const enough = part.allowance >= needed;
    if (now < this.#answeredAt + SHORT_MS && this.#acceptsWhatItHas(enough)) return undefined;
    if (this.#state === "contended" && now > this.#movedAt + patienceMs) return undefined;
    if (!this.#writing) {
      // It gives back what it has first. Processes that each kept a part of their need would wait for one another.
      if (!enough) part.allowance = 0;
      const spare = this.#size.spare(part.free);
      void this.#write({ need: enough ? 0 : needed, want: wanted - part.allowance, spare });
    }
    return { type: "wait", account: this };
  }

  override refuse(severity: Refusal["severity"], needed: string): Refusal {
    const { name, title, resetsAt } = this.#options;
    const what = title(this.#latest);
    if (this.#state === "down")
      return refusal(
        "blocks",
        "pool.unavailable",
        `${what} cannot be checked, since the pool is unavailable`,
      );
    const why = this.#latest?.free === -1 ? "is closed, or has been lost" : "has too little left";
    const cause = `it needs room for ${needed}, and ${what} ${why}${resetsAt ? `. It resets at ${resetsAt}` : ""}`;
    this.#refusal = { ...refusal(severity, name, cause), resetsAt };
    return this.#refusal;
  }

  refused(given: Refusal): void {
    if (given === this.#refusal && this.#latest && this.#state === "short")
      this.#options.onUse?.(this.#latest, true);
  }

  /** Gives back an allowance that is too large, reports spend, and renews what is kept. */
  tick(now: number): boolean {
    if (this.#writing) return true;
    const { part } = this;
    const quiet = now - this.#usedAt;
    const unwritten = now - this.#writtenAt;
    const roomy = this.#state === "roomy";
    const most =
      quiet > (roomy ? IDLE_MS : SHORT_MS)
        ? 0
        : this.#size.mostToKeep(part.free, this.inFlight[this.#options.dimension]);
    const trims =
      !this.#closed && part.allowance > most * 1.25 && (quiet > SHORT_MS || unwritten > REPORT_MS);
    if (trims) part.allowance = most;
    // Near the limit, other processes may be waiting to hear.
    const reports = part.isUnreported && (unwritten > REPORT_MS || this.#state === "short");
    if (trims || reports || (!part.isAllSpent && unwritten > RENEW_MS)) void this.#write(NO_DRAW);
    return (
      this.#writing !== undefined ||
      part.isUnreported ||
      !part.isAllSpent ||
      (this.openHolds > 0 && !this.#closed)
    );
  }

  /** Writes what has been spent. Never rejects. */
  async report(): Promise<void> {
    while (this.#writing) await this.#writing;
    if (this.part.isUnreported) await this.#write(NO_DRAW);
  }

  /** Returns what is neither spent nor held, and writes what has been spent. Never rejects. */
  async giveBack(): Promise<void> {
    while (this.#writing) await this.#writing;
    this.#dropAllowance();
    await this.report();
  }

  /** Like `giveBack`, for a process that is exiting and must send the statement itself. */
  lastStatement(): Draw | undefined {
    this.#dropAllowance();
    return this.part.isUnreported || this.#writing ? this.part.statement(NO_DRAW) : undefined;
  }

  /** Takes over what a worker drew from the same counter, and books what it spent of that. */
  takeOver(drawn: number, spent: number, unconfirmed: number): void {
    const { dimension } = this.#options;
    this.part.handedOn += drawn;
    this.limit[dimension] += drawn;
    this.spent[dimension] += spent;
    this.lent[dimension] += unconfirmed;
    this.unconfirmed[dimension] += unconfirmed;
  }

  /** Draws no more, and gives back its allowance. What is still held counts as spent, whatever it comes to. */
  close(): Promise<void> {
    this.#closed = true;
    this.part.freeze();
    return this.report();
  }

  /**
   * Whether no other call is using the counter, here or by the pool's latest answer. A pot never counts as that, since
   * its workers start together and the first to ask would leave nothing for the rest.
   */
  get #isAlone(): boolean {
    const isPot = this.part.amount === undefined;
    return !isPot && this.#latest?.returning === 0 && this.inFlight[this.#options.dimension] === 0;
  }

  #dropAllowance(): void {
    this.part.allowance = 0;
    this.#answeredAt = -Infinity;
  }

  /** Whether a step goes on to admission with what has been drawn, since asking again would bring no more. */
  #acceptsWhatItHas(enough: boolean): boolean {
    return this.#state === "low" ? enough : this.#state === "short" || this.#state === "down";
  }

  /** Draws in the background, before the next step would have to wait. */
  #refill(left: number): undefined {
    const spare = this.#size.spare(this.part.free);
    const isDue = left < Math.min(spare * 0.75, Math.max(this.#size.usualCost, spare / 2));
    if (isDue && this.#state === "roomy" && !this.#writing)
      void this.#write({ ...NO_DRAW, spare: spare - left });
    return undefined;
  }

  /** One write at a time, as each states the whole of this process's part. */
  #write(asked: Asked): Promise<void> {
    this.#ticker.add(this);
    this.#writtenAt = this.#ticker.now();
    this.#writing = this.#ticker.outsideRuns(async () => {
      const draw = this.part.statement(asked);
      const drawn = await this.#options.counter.draw(draw).catch(() => undefined);
      if (this.part.book(draw, drawn)) this.#hear(asked, drawn);
      if (this.#state === "contended" && asked.need > 0) await this.#ticker.sleep(POLL_MS);
      this.#writing = undefined;
      this.onSettle?.();
    });
    return this.#writing;
  }

  /** Sets the state by the pool's answer. */
  #hear({ need, want }: Asked, drawn: Drawn | undefined): void {
    const now = this.#ticker.now();
    if (drawn && (drawn.granted > 0 || drawn.spent !== this.#latest?.spent)) this.#movedAt = now;
    if (want > 0) this.#answeredAt = now;
    if (!drawn) {
      this.#state = "down";
      return;
    }
    this.#latest = drawn;
    this.#options.onUse?.(drawn, false);
    if (drawn.granted < need)
      this.#state = drawn.free >= 0 && drawn.free + drawn.returning >= need ? "contended" : "short";
    else if (want > 0 || this.#state === "down") this.#state = drawn.granted < want ? "low" : "roomy";
  }
}
