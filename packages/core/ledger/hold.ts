import type { Account } from "./account.ts";
import { type Amount, add, amountOf, NOTHING } from "./amount.ts";

/** A step's worst case, standing against its accounts until it settles. */
export class Hold {
  readonly accounts: readonly Account[];
  amount: Readonly<Amount>;
  readonly #inFlight: boolean;
  readonly #unseenCalls: number;
  #open = true;
  #used = NOTHING;
  #unconfirmed = NOTHING;

  /**
   * @param inFlight It is a model call's, so other steps may wait for it.
   * @param unseen The provider adds input that the call's request does not show.
   */
  constructor(accounts: readonly Account[], amount: Readonly<Amount>, inFlight: boolean, unseen = false) {
    this.accounts = accounts;
    this.amount = amount;
    this.#inFlight = inFlight;
    this.#unseenCalls = Number(unseen);
    for (const account of accounts) {
      add(inFlight ? account.inFlight : account.lent, amount, 1);
      account.openHolds++;
      account.unseenCalls += this.#unseenCalls;
    }
  }

  get isOpen(): boolean {
    return this.#open;
  }

  /**
   * Turns the hold into what was really used, in full even if that is more. Only the first call counts.
   *
   * @param unconfirmed What may be billed on top, when `used` is an estimate. It stays held.
   */
  settle(used: Readonly<Amount>, unconfirmed = NOTHING): void {
    if (!this.#open) return;
    this.#open = false;
    for (const account of this.accounts) {
      add(this.#inFlight ? account.inFlight : account.lent, this.amount, -1);
      account.openHolds--;
      account.unseenCalls -= this.#unseenCalls;
    }
    this.correct(used, unconfirmed);
  }

  /** Replaces what a settled hold booked, when a count comes late. */
  correct(used: Readonly<Amount>, unconfirmed = NOTHING): void {
    const moreUsed = amountOf((each) => used[each] - this.#used[each]);
    const moreHeld = amountOf((each) => unconfirmed[each] - this.#unconfirmed[each]);
    this.#used = [...used];
    this.#unconfirmed = [...unconfirmed];
    for (const account of this.accounts) {
      add(account.spent, moreUsed, 1);
      if (account.role === "limit") continue;
      add(account.lent, moreHeld, 1);
      add(account.unconfirmed, moreHeld, 1);
    }
    for (const account of this.accounts) account.onSettle?.();
  }

  /** Gives back part of what is held, and keeps the rest open. */
  reduce(by: Readonly<Amount>): void {
    if (!this.#open) return;
    this.amount = amountOf((each) => this.amount[each] - by[each]);
    for (const account of this.accounts) {
      add(this.#inFlight ? account.inFlight : account.lent, by, -1);
      account.onSettle?.();
    }
  }

  release(): void {
    this.settle(NOTHING);
  }
}
