import { type Order, ordersIn, type Pool, RunList } from "../../../pool/index.ts";
import { Pending } from "../../run/funding.ts";
import type { Run } from "../../run/run.ts";
import type { Ticker, TickerTask } from "../pools/ticker.ts";
import { describeOpenRun, isListed } from "./describe.ts";

/** How often the orders are read. */
const READ_MS = 450;
/** How often the list of runs is written. */
const WRITE_MS = 950;
/** A step does not start on orders that are older than this. */
const FRESH_MS = 1500;
/** Reading goes on this long after the last run, so that the next one need not wait for it. */
const LINGER_MS = 60_000;

/** Keeps this process's runs listed in one pool, and that pool's orders at hand. */
export class WatchedRuns implements TickerTask {
  readonly pool: Pool;
  readonly runs = new Set<Run>();
  orders: Order[] = [];
  readonly #ticker: Ticker;
  readonly #onOrders: () => void;
  readonly #list = new RunList();
  #reading: Pending | undefined;
  #readAt = -Infinity;
  #writtenAt = -Infinity;
  #usedAt = 0;

  constructor(pool: Pool, ticker: Ticker, onOrders: () => void) {
    this.pool = pool;
    this.#ticker = ticker;
    this.#onOrders = onOrders;
  }

  add(run: Run): void {
    this.runs.add(run);
    this.refresh();
  }

  /** What a step must wait for, if the orders are stale. While the pool is down, runs go on by the last that were read. */
  refresh(): Pending | undefined {
    this.#usedAt = this.#ticker.now();
    this.#ticker.add(this);
    return this.#usedAt < this.#readAt + FRESH_MS || this.pool.isDown ? undefined : this.#read();
  }

  tick(now: number): boolean {
    if (this.runs.size > 0) this.#usedAt = now;
    if (now > this.#readAt + READ_MS) this.#read();
    if (now > this.#writtenAt + WRITE_MS && !this.pool.isDown) void this.write();
    return now < this.#usedAt + LINGER_MS;
  }

  /** Never rejects. */
  async write(): Promise<void> {
    const command = this.#list.update([...this.runs].filter(isListed).map(describeOpenRun));
    if (!command) return;
    this.#writtenAt = this.#ticker.now();
    await this.pool.send(command).catch(() => this.#list.failed(command));
  }

  /** For a process that is exiting. */
  unlistNow(): void {
    const command = this.#list.update([]);
    if (command && !this.pool.isDown) this.pool.sendNow([command]);
  }

  #read(): Pending {
    const read = async () => {
      this.orders = await ordersIn(this.pool).catch(() => this.orders);
      this.#readAt = this.#ticker.now();
      this.#reading = undefined;
      this.#onOrders();
    };
    this.#reading ??= this.#ticker.outsideRuns(() => new Pending(read()));
    return this.#reading;
  }
}
