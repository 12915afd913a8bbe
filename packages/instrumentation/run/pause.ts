import {
  Account,
  ATTR,
  EVENT_PREFIX,
  type Harm,
  limitOn,
  moreMoneyHelps,
  type Nanos,
  type Place,
  toUsd,
  USD,
  type Wait,
} from "../../core/index.ts";
import type { Run } from "./run.ts";

/** A run's wait at its ceiling for someone to grant it more. It outlasts the steps that wait in it. */
export class Pause {
  /** Each is told when the run starts to wait. */
  readonly listeners: (() => void)[] = [];
  /** The accounts outside its ledger that a grant raises too. */
  alsoRaised: () => readonly Account[] = () => [];
  /** When the wait is over, while there is one. */
  until: number | undefined;
  /** When the latest wait ended. */
  endedAt = -Infinity;
  readonly #run: Run;
  /** Steps queue on it. */
  readonly #account = new Account({ role: "pool", limit: limitOn(USD, Infinity) });
  #stopWaiting: (() => void) | undefined;

  constructor(run: Run) {
    this.#run = run;
    // Only a job with an `id` has a later attempt that could use a grant.
    if (run.budgetId === undefined) run.onEnd(() => this.decline());
  }

  /** Starts the wait, unless it has started. */
  join(): Wait {
    if (this.until === undefined) this.#begin();
    return { type: "wait", account: this.#account };
  }

  grant(usd: Nanos, origin: string, time = this.#run.now()): void {
    const { ledger, span } = this.#run;
    ledger.raise(usd);
    ledger.asks = this.listeners.length > 0;
    span.span.addEvent(`${EVENT_PREFIX}grant`, { [ATTR.grantUsd]: toUsd(usd), [ATTR.origin]: origin }, time);
    this.#stopWaiting?.();
  }

  /** No more is coming, so the run takes the ladder and does not ask again. */
  decline(): void {
    this.#run.ledger.asks = false;
    this.#stopWaiting?.();
  }

  #begin(): void {
    const run = this.#run;
    const { ledger, stopped } = run;
    const now = run.now();
    this.until = now + ledger.policy.askForMs;
    const restartClock = ledger.clock.suspend(now);
    const decline = () => this.decline();
    const cancel = run.services.clock.at(this.until, decline, { keepAlive: false });
    stopped.signal.addEventListener("abort", decline);
    this.#stopWaiting = () => {
      this.until = undefined;
      this.endedAt = run.now();
      this.#stopWaiting = undefined;
      cancel();
      stopped.signal.removeEventListener("abort", decline);
      restartClock(this.endedAt);
      this.#account.onSettle?.();
    };
    run.span.span.addEvent(`${EVENT_PREFIX}pause`, {}, now);
    for (const listener of this.listeners) listener();
  }
}

/** The run and its ancestors that would ask for more, outermost first. */
function asking(run: Run | undefined): Run[] {
  if (!run) return [];
  const above = asking(run.parent);
  return run.ledger.asks && run.isOpen ? [...above, run] : above;
}

/** Pauses the run whose ceiling would harm a step, if that run asks first. */
export function pauseBefore(run: Run, step: () => { place: Place; harm: Harm }): Wait | undefined {
  const runs = asking(run);
  if (runs.length === 0 || !run.ledger.enforced) return undefined;
  const raisedWith = (each: Run) => each.feature(Pause).alsoRaised();
  const ledgers = runs.map(({ ledger }) => ledger);
  if (!moreMoneyHelps({ ledger: run.ledger, ...step() }, ledgers, runs.flatMap(raisedWith), run.now()))
    return undefined;
  const left = (each: Run) =>
    Math.min(...[each.ledger.open, ...raisedWith(each)].map((account) => account.roomOnceSettled(USD)));
  return runs
    .reduce((a, b) => (left(b) < left(a) ? b : a))
    .feature(Pause)
    .join();
}

/** When the run's own pause is over; undefined if it is in none. */
export const ownPauseEnd = (run: Run): number | undefined =>
  run.ledger.asks ? run.feature(Pause).until : undefined;

/** The same for its own pause or an ancestor's, either of which keeps it waiting. */
export const pausedUntil = (run: Run | undefined): number | undefined =>
  run && (ownPauseEnd(run) ?? pausedUntil(run.parent));
