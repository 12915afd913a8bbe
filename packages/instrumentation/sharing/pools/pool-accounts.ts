import { type Command, type Draw, figuresIn, type Pool, USE_FIELDS } from "../../../pool/index.ts";
import { DrawnAccount, type DrawnOptions } from "./drawn-account.ts";
import type { Ticker } from "./ticker.ts";

/** Past this many accounts, those that have written all they know are forgotten, oldest first. */
const MAX_ACCOUNTS = 10_000;

/** A counter in the pool, and how long it is kept after its last use. */
export interface CounterKey {
  key: string;
  keepMs: number;
}

type Options = Omit<DrawnOptions, "counter"> & CounterKey;

/** This process's accounts in one pool. */
export class PoolAccounts {
  readonly pool: Pool;
  readonly #ticker: Ticker;
  readonly #shared = new Map<string, DrawnAccount>();
  readonly #counters = new WeakMap<object, CounterKey>();

  constructor(pool: Pool, ticker: Ticker) {
    this.pool = pool;
    this.#ticker = ticker;
  }

  /** The one account of a counter that all runs here share. Its amount is that of the run which asked last. */
  shared(
    key: string,
    amount: number,
    allowsWhenDown: boolean,
    describe: () => Omit<Options, "key">,
  ): DrawnAccount {
    let account = this.#shared.get(key);
    if (!account) {
      this.#makeRoom();
      account = this.open({ ...describe(), key });
      this.#shared.set(key, account);
    }
    const { part } = account;
    if (amount < (part.amount ?? 0)) part.allowance = 0;
    part.amount = Math.min(amount, Number.MAX_SAFE_INTEGER);
    account.allowsWhenDown = allowsWhenDown;
    // A step that has already run is booked without a call of `cover`, and must be reported all the same.
    this.#ticker.add(account);
    return account;
  }

  /** An account of its own, as a worker has in a pot. */
  open({ key, keepMs, ...options }: Options): DrawnAccount {
    const { pool } = this;
    const peek = () => {
      const [fields] = pool.sendNow([{ type: "read", key, fields: USE_FIELDS }]);
      const figures = fields && figuresIn(fields, Date.now());
      return figures && figures.drawn - figures.added;
    };
    const draw = (given: Draw) => pool.send({ type: "draw", key, keepMs, ...given });
    const account = new DrawnAccount(
      { ...options, counter: { draw, isDown: () => pool.isDown, ...(pool.isLocal && { peek }) } },
      this.#ticker,
    );
    this.#counters.set(account, { key, keepMs });
    return account;
  }

  keyOf(account: object): string | undefined {
    return this.#counters.get(account)?.key;
  }

  async report(keys: string[]): Promise<void> {
    await Promise.all(keys.map((key) => this.#shared.get(key)?.report()));
  }

  async giveBack(): Promise<void> {
    await Promise.all(this.#all().map((account) => account.giveBack()));
  }

  /** For a process that is exiting. */
  giveBackNow(): void {
    const statements = this.#all().flatMap((account) => {
      const draw = account.lastStatement();
      return draw ? { account, draw } : [];
    });
    if (statements.length === 0) return;
    const replies = this.pool.sendNow(
      statements.map(({ account, draw }): Command & { type: "draw" } => ({
        type: "draw",
        ...(this.#counters.get(account) as CounterKey),
        ...draw,
      })),
    );
    for (const [at, { account, draw }] of statements.entries()) account.part.book(draw, replies[at]);
  }

  /** Reports every part again, to a pool that may have lost its data. Nothing restores the parts of ended processes. */
  stateAgain(): void {
    for (const account of this.#shared.values()) {
      account.part.forgetStated();
      void account.report();
    }
  }

  #all(): DrawnAccount[] {
    const inUse = [...this.#ticker.tasks].filter((each): each is DrawnAccount => this.#counters.has(each));
    return [...new Set([...this.#shared.values(), ...inUse])];
  }

  #makeRoom(): void {
    for (const [key, account] of this.#shared) {
      if (this.#shared.size < MAX_ACCOUNTS) return;
      // One that is in use goes to the back, where the next search does not meet it first.
      this.#shared.delete(key);
      if (this.#ticker.tasks.has(account) || account.part.isUnreported) {
        this.#ticker.add(account);
        this.#shared.set(key, account);
        return;
      }
      // Its field goes too, or the counter would gain one each time that its account is made again.
      const fields = { [`holder:${account.part.handOver()}`]: null };
      this.pool
        .send({ type: "write", ...(this.#counters.get(account) as CounterKey), fields })
        .catch(() => {});
    }
  }
}
