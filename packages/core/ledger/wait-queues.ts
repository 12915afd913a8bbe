import type { Account } from "./account.ts";
import type { Ledger } from "./ledger.ts";
import type { ModelMoment } from "./output-cap.ts";

/** A step that would fit once calls in flight settle. */
export interface WaitingStep {
  ledger: Ledger;
  kind: string;
  /** Asks the ledger again. It returns the account that it must still wait on, or nothing once it has its answer. */
  ask(moment: ModelMoment): Account | undefined;
}

export interface Waiter {
  /** When its wait is over. That is put off each time that its queue moves. */
  giveUpAt(): number;
  /** Asks for the last time. */
  giveUp(now: number): void;
  leave(): void;
}

interface Queue {
  /** Each asks the ledger again, and says whether it has left the queue. */
  retries: Set<(moment: ModelMoment) => boolean>;
  movedAt: number;
}

type Drain = (now: number) => void;

/** The steps that wait on each account, first come first served. The caller keeps the clock and the timers. */
export class WaitQueues {
  readonly #queues = new WeakMap<Account, Queue>();
  readonly #soon: (drain: Drain) => void;

  /** `soon` puts a drain off, so that a step that settles can first pass its room to the tools that it asked for. */
  constructor(soon: (drain: Drain) => void) {
    this.#soon = soon;
  }

  join({ ledger, kind, ask }: WaitingStep, account: Account, since: number): Waiter {
    const timed = ledger.deadlineFor(kind);
    let queue = this.#queueOn(account);
    const leave = () => void queue.retries.delete(retry);
    const retry = (moment: ModelMoment): boolean => {
      const blocker = ask(moment);
      const next = blocker && this.#queueOn(blocker);
      if (next === queue) return false;
      leave();
      queue = next ?? queue;
      next?.retries.add(retry);
      return true;
    };
    queue.retries.add(retry);
    return {
      giveUpAt: () =>
        Math.min(timed?.deadline ?? Infinity, Math.max(since, queue.movedAt) + ledger.policy.maxWaitMs),
      giveUp: (now) => void retry({ now, mayWait: false, contenders: 1 }),
      leave,
    };
  }

  #queueOn(account: Account): Queue {
    const existing = this.#queues.get(account);
    if (existing) return existing;
    const queue: Queue = { retries: new Set(), movedAt: 0 };
    const drain = (now: number) => {
      queue.movedAt = now;
      // Whoever still waits is waiting for a call in flight, whose settling drains the queue again.
      for (const retry of queue.retries)
        if (!retry({ now, mayWait: true, contenders: queue.retries.size })) break;
    };
    account.onSettle = () => {
      if (queue.retries.size > 0) this.#soon(drain);
    };
    this.#queues.set(account, queue);
    return queue;
  }
}
