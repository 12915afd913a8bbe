import { type Account, type Waiter, type WaitingStep, WaitQueues } from "../../../core/index.ts";

/** The ledger's wait queues on a simulated clock, with what stands in for the live agent's timers. */
export class WaitingRoom {
  readonly #drains: ((now: number) => void)[] = [];
  readonly #queues = new WaitQueues((drain) => this.#drains.push(drain));
  readonly #waiters = new Set<Waiter>();
  #checkAt = Infinity;

  /** No wait is over before this. */
  get checkAt(): number {
    return this.#waiters.size > 0 ? this.#checkAt : Infinity;
  }

  join(step: WaitingStep, account: Account, now: number): void {
    const ask: WaitingStep["ask"] = (moment) => {
      const blocker = step.ask(moment);
      if (!blocker) this.#waiters.delete(waiter);
      return blocker;
    };
    const waiter = this.#queues.join({ ...step, ask }, account, now);
    this.#checkAt = Math.min(this.checkAt, waiter.giveUpAt());
    this.#waiters.add(waiter);
  }

  /** Asks again for the steps whose accounts have had a hold settled. */
  drain(now: number): void {
    while (this.#drains.length > 0) this.#drains.shift()?.(now);
  }

  endWaits(now: number): void {
    this.#checkAt = Infinity;
    for (const waiter of this.#waiters) {
      if (waiter.giveUpAt() <= now) waiter.giveUp(now);
      else this.#checkAt = Math.min(this.#checkAt, waiter.giveUpAt());
    }
  }
}
