import { randomUUID } from "node:crypto";
import type { Account, Dimension } from "../../../core/index.ts";
import type { Draw, Drawn } from "../../../pool/index.ts";

/** Where money is drawn from: a counter in the pool. */
export interface PoolCounter {
  draw(draw: Draw): Promise<Drawn>;
  /** All that has been drawn, less top-ups, where that can be read at once. */
  peek?(): number | undefined;
  isDown(): boolean;
}

export type Asked = Pick<Draw, "need" | "want" | "spare">;

export const NO_DRAW: Asked = { need: 0, want: 0, spare: 0 };

/** An allowance is good for this long after the last write. */
const EXPIRY_MS = 15_000;
const PEEK_MS = 250;

/** One account's part of a counter in the pool: what it has reported there, and what it was answered. */
export class PoolPart {
  /** The counter's limit; undefined where the pool keeps that, as for a pot. */
  amount: number | undefined;
  /** How much of the account's limit the counter has on record under another holder's name. */
  handedOn = 0;
  readonly #account: Account;
  readonly #dimension: Dimension;
  readonly #counter: PoolCounter;
  #holder = randomUUID();
  /** What the counter has on record, as far as is known. */
  #stated = { part: 0, unspent: 0 };
  /**
   * The most that this part could grow to, minus `amount`, so that it stays right when the limit changes. Undefined
   * until the pool has answered.
   */
  #reach: number | undefined;
  #heardAt = -Infinity;
  #expiresAt = -Infinity;
  /** The statement whose answer has yet to come. */
  #latest: Draw | undefined;
  #final: { part: number; unspent: number } | undefined;

  constructor(account: Account, dimension: Dimension, counter: PoolCounter) {
    this.#account = account;
    this.#dimension = dimension;
    this.#counter = counter;
  }

  /** Drawn, and neither spent nor held. Negative after an overrun. */
  get allowance(): number {
    const { limit, spent, lent, inFlight } = this.#account;
    const each = this.#dimension;
    return limit[each] - spent[each] - lent[each] - inFlight[each];
  }

  set allowance(allowance: number) {
    this.#account.limit[this.#dimension] += allowance - this.allowance;
  }

  get hasExpired(): boolean {
    return Date.now() >= this.#expiresAt;
  }

  /** What more could probably be drawn. */
  get free(): number {
    const reach = this.amount === undefined ? (this.#reach ?? Infinity) : this.amount + (this.#reach ?? 0);
    return Math.max(0, reach - this.#now().part);
  }

  /** Whether the part has changed since the counter was last told. */
  get isUnreported(): boolean {
    const { part, unspent } = this.#now();
    return part !== this.#stated.part || unspent !== this.#stated.unspent;
  }

  get isAllSpent(): boolean {
    return this.#stated.unspent === 0;
  }

  /** Brings `free` up to date, if that takes no waiting. */
  peek(): void {
    if (!this.#counter.peek || Math.abs(Date.now() - this.#heardAt) < PEEK_MS || this.#latest) return;
    const drawn = this.#counter.peek();
    this.#heardAt = Date.now();
    if (drawn !== undefined) this.#reach = this.#stated.part - drawn;
  }

  /** From now on the part is what is spent and held at this moment. */
  freeze(): void {
    this.allowance = 0;
    this.#final ??= { part: this.#now().part, unspent: 0 };
  }

  /** Leaves its part in the counter's total for good, and starts afresh under another name. Gives the old one. */
  handOver(): string {
    const holder = this.#holder;
    this.#holder = randomUUID();
    this.handedOn += this.#stated.part;
    this.forgetStated();
    return holder;
  }

  /** For when the counter may have lost its record. */
  forgetStated(): void {
    this.#stated = { part: 0, unspent: 0 };
  }

  /** States the part as it is now. It takes the place of any statement whose answer has not come. */
  statement(asked: Asked): Draw {
    if (this.allowance < 0) this.allowance = 0;
    const now = Date.now();
    const returning = this.#final ? 0 : this.allowance + this.#account.inFlight[this.#dimension];
    const draw = { holder: this.#holder, now, until: now + EXPIRY_MS, limit: this.amount, returning };
    this.#latest = { ...draw, ...this.#now(), ...asked };
    return this.#latest;
  }

  /** Books the counter's answer, or that none came. False if a later statement has taken this one's place. */
  book(draw: Draw, drawn: Drawn | undefined): boolean {
    if (draw !== this.#latest) return false;
    this.#latest = undefined;
    // A draw whose answer was lost may have been granted all the same, so the part must be stated again.
    this.#stated = {
      part: draw.part + (drawn?.granted ?? Number.NaN),
      unspent: draw.unspent + (drawn?.granted ?? 1),
    };
    if (!drawn) return true;
    this.#account.limit[this.#dimension] += drawn.granted;
    this.#reach = this.#stated.part + Math.max(0, drawn.free) - (draw.limit ?? 0);
    this.#heardAt = draw.now;
    this.#expiresAt = draw.until;
    return true;
  }

  /** The part as it is now. What providers may yet bill for estimated calls never comes back, and so counts as spent. */
  #now(): { part: number; unspent: number } {
    if (this.#final) return this.#final;
    const { limit, spent, unconfirmed } = this.#account;
    const each = this.#dimension;
    const whole = limit[each] + Math.max(0, -this.allowance);
    return { part: whole - this.handedOn, unspent: whole - spent[each] - unconfirmed[each] };
  }
}
