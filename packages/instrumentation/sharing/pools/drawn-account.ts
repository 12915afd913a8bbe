import { randomUUID } from "node:crypto";
import {
  Account,
  type Demand,
  type Dimension,
  limitOn,
  type Policy,
  type Wait,
} from "../../../core/index.ts";
import type { Clock } from "../../run/clock.ts";
import type { FundingSource } from "../../run/funding.ts";
import type { Pool, Redis } from "./redis.ts";

export interface DrawnOptions {
  role?: "pool" | "limit";
  pool: Pool;
  dimension: Dimension;
  /** The ceiling's name. */
  name: string;
  /** The pool in words, such as `the limit of $200.00 for tenant "acme"`. */
  title: string;
  settings: Policy["pool"] & { url: string };
}

/** A chunk is for this many steps, or is as large as all that was spent before it if that is more. */
const STEPS_PER_CHUNK = 32;
/** After a draw comes up short, steps make do with what is here for this long. */
const SHORT_MS = 250;
/** What lies unused for this long goes back: soon when the pool is low, else rarely, to save round trips. */
const IDLE_MS = { low: 500, roomy: 30_000 };

/** What the drawn accounts of a process have in common. */
interface Shared {
  redis: Redis;
  clock: Clock;
  holding: Set<DrawnAccount>;
  outsideRuns<T>(work: () => T): T;
}

/** This process's part of a pool on Redis. Its limit is what has been drawn, so steps are checked here. */
export class DrawnAccount extends Account implements FundingSource {
  readonly #options: DrawnOptions;
  readonly #redis: Redis;
  readonly #process: Shared;
  readonly #holder = randomUUID();
  /** The part of the limit that other processes drew and then handed on. */
  #handedOn = 0;
  #turn: Promise<unknown> = Promise.resolve();
  #drawing = false;
  #state: "roomy" | "low" | "empty" | "gone" | "down" = "roomy";
  #drawnAt = -Infinity;
  #usedAt = 0;
  #idle: NodeJS.Timeout | undefined;

  constructor(options: DrawnOptions, shared: Shared) {
    super({ role: options.role ?? "pool", name: options.name, limit: limitOn(options.dimension, 0) });
    this.#options = options;
    this.#redis = shared.redis;
    this.#process = shared;
    if (options.pool.limit !== undefined) this.#redis.restorers.add(this.#restore);
  }

  cover({ need, want }: Demand, contenders: number): Wait | undefined {
    const { dimension } = this.#options;
    const room = this.room(dimension);
    const wanted = Math.max(want[dimension], need[dimension]) * contenders;
    this.#usedAt = this.#process.clock.now();
    if (room >= wanted) return undefined;
    if (!this.#drawing) {
      const lately = this.#usedAt < this.#drawnAt + SHORT_MS && this.#state !== "roomy";
      if (lately && (this.#state !== "low" || room >= need[dimension])) return undefined;
      const chunk = Math.max(wanted + need[dimension] * STEPS_PER_CHUNK, this.spent[dimension]);
      this.#draw(Math.max(0, need[dimension] * contenders - room), chunk, wanted - room);
    }
    return { type: "wait", account: this };
  }

  override get refills(): boolean {
    return this.#state === "roomy" || this.#state === "low";
  }

  override explain(): string {
    const { title } = this.#options;
    if (this.#state === "down") return `Redis, which keeps ${title}, cannot be reached`;
    return this.#state === "gone"
      ? `${title} is closed, or Redis has lost it`
      : `${title} has too little left`;
  }

  /** Takes over what a worker drew from the same pool, and books what it spent of that or left held. */
  takeOver(drawn: number, spent: number, unconfirmed: number): void {
    const { dimension } = this.#options;
    this.#handedOn += drawn;
    this.limit[dimension] += drawn;
    this.spent[dimension] += spent;
    this.lent[dimension] += unconfirmed;
    this.unconfirmed[dimension] += unconfirmed;
  }

  /** Returns what is neither spent nor held, and records an overrun. Never rejects. */
  giveBack(): Promise<unknown> {
    clearTimeout(this.#idle);
    this.#process.holding.delete(this);
    return this.#inTurn(async () => {
      const { dimension } = this.#options;
      const room = this.room(dimension);
      this.limit[dimension] -= room;
      if (room !== 0) await this.#send(0, 0);
    });
  }

  /** Stops keeping the pool up to date, once no new run will use it. */
  retire(): void {
    this.#redis.restorers.delete(this.#restore);
  }

  readonly #restore = () => {
    if (this.limit[this.#options.dimension] > 0) void this.#inTurn(() => this.#send(0, 0));
  };

  #draw(need: number, chunk: number, short: number): void {
    const { dimension, settings, pool } = this.#options;
    this.#drawing = true;
    void this.#inTurn(async () => {
      const reply = await this.#send(need, chunk).catch(() => undefined);
      // A pot's money is a supervisor's own, so nothing lets a worker go past it.
      const allowed = settings.whenDown === "allow" && pool.limit !== undefined;
      const granted = reply?.granted ?? (allowed ? chunk : 0);
      this.limit[dimension] += granted;
      if (!reply) this.#state = allowed ? "roomy" : "down";
      else if (reply.free <= 0) this.#state = reply.free < 0 ? "gone" : "empty";
      else this.#state = granted < short ? "low" : "roomy";
      this.#drawing = false;
      this.#drawnAt = this.#process.clock.now();
      // What is left of a pot goes back with the receipt.
      if (pool.limit !== undefined) this.#returnWhenIdle(granted < chunk ? IDLE_MS.low : IDLE_MS.roomy);
      this.onSettle?.();
    });
  }

  #send(need: number, want: number) {
    const { pool, dimension } = this.#options;
    const has = this.limit[dimension] - this.#handedOn;
    return this.#redis.draw(pool, { holder: this.#holder, has, need, want });
  }

  /** One call at a time, as each states the whole of this holder's part. */
  #inTurn(work: () => Promise<unknown>): Promise<unknown> {
    this.#turn = this.#process.outsideRuns(() => this.#turn.then(work).catch(() => {}));
    return this.#turn;
  }

  #returnWhenIdle(ms: number): void {
    this.#process.holding.add(this);
    clearTimeout(this.#idle);
    const check = () =>
      this.openHolds > 0 || this.#process.clock.now() < this.#usedAt + ms
        ? this.#idle?.refresh()
        : this.giveBack();
    this.#idle = setTimeout(check, ms).unref();
  }
}
