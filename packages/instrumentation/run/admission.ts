import type { Account, Demand, Gather, Harm, ModelMoment, Place, Refusal, Wait } from "../../core/index.ts";
import { nextTurn } from "./clock.ts";
import { type FundingSource, fundingOf } from "./funding.ts";
import { pauseBefore, pausedUntil } from "./pause.ts";
import type { Run } from "./run.ts";

type Decision<Admitted> = Admitted | Wait | Gather | Refusal;

export interface StepToAdmit<Admitted> {
  run: Run;
  kind: string;
  /** Asks the ledger. */
  ask(moment: ModelMoment): Decision<Admitted>;
  /** What to draw first from pools that are kept elsewhere. */
  demand(): Demand;
  /** Under `atCeiling: ask`, the run pauses before a step that its ceiling would harm in this way. */
  atCeiling?(): { place: Place; harm: Harm };
  /** The caller's own signal. A step that it aborts while waiting is rejected with its reason. */
  signal?: AbortSignal | undefined;
}

/** A waiting step does not give up while its run is paused. It checks this often whether the pause is over. */
const PAUSED_MS = 1000;

const isVerdict = <Admitted extends { type: "admit" }>(
  decision: Decision<Admitted>,
): decision is Admitted | Refusal => decision.type === "admit" || decision.type === "refuse";

/** Asks the ledger once, unless the step must first wait for a pool to be drawn on. */
export function askOnce<Admitted extends { type: "admit" }>(
  step: StepToAdmit<Admitted>,
  moment: ModelMoment,
): Decision<Admitted> {
  const { run, kind } = step;
  const sources = fundingOf(run, kind);
  let demand: Demand | undefined;
  let waiting: Wait | undefined;
  for (const source of moment.mayWait ? sources : []) {
    demand ??= step.demand();
    waiting = source.cover(demand, moment.contenders ?? 1, run.ledger.policy.maxWaitMs) ?? waiting;
  }
  if (moment.mayWait && step.atCeiling) waiting ??= pauseBefore(run, step.atCeiling);
  return waiting ?? askWithin(sources, step, moment);
}

function askWithin<Admitted extends { type: "admit" }>(
  sources: FundingSource[],
  step: StepToAdmit<Admitted>,
  moment: ModelMoment,
) {
  for (const source of sources) source.admitting = true;
  try {
    const decision = step.ask(moment);
    if (decision.type === "refuse") for (const source of sources) source.refused?.(decision);
    return decision;
  } finally {
    for (const source of sources) source.admitting = false;
  }
}

/** Admits or refuses a step. It returns a promise only when the step has to wait. */
export function admit<Admitted extends { type: "admit" }>(
  step: StepToAdmit<Admitted>,
): Admitted | Refusal | Promise<Admitted | Refusal> {
  const decision = askOnce(step, { now: step.run.now(), mayWait: true });
  return isVerdict(decision) ? decision : admitLater(step, decision);
}

/** The calls under one outermost run that started together. */
class Gathering {
  #group: { left: number } | undefined;

  /** Waits for the others, and gives how many have yet to be given their share, this one included. */
  async join(): Promise<number> {
    this.#group ??= { left: 0 };
    const group = this.#group;
    group.left++;
    await nextTurn();
    this.#group = undefined;
    return group.left--;
  }
}

async function admitLater<Admitted extends { type: "admit" }>(
  step: StepToAdmit<Admitted>,
  first: Wait | Gather,
): Promise<Admitted | Refusal> {
  let decision: Decision<Admitted> = first;
  if (first.type === "gather") {
    const contenders = await step.run.root.feature(Gathering).join();
    step.signal?.throwIfAborted();
    decision = askOnce(step, { now: step.run.now(), mayWait: true, contenders });
  }
  return isVerdict(decision) ? decision : wait(step, (decision as Wait).account);
}

function wait<Admitted extends { type: "admit" }>(
  step: StepToAdmit<Admitted>,
  account: Account,
): Promise<Admitted | Refusal> {
  const { run, kind, signal } = step;
  const { clock, waitQueues } = run.services;
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    const stop = () => {
      cancelTimer();
      signal?.removeEventListener("abort", abort);
    };
    const abort = () => {
      waiter.leave();
      stop();
      reject(signal?.reason);
    };
    const ask = (moment: ModelMoment) => {
      const decision = askOnce(step, moment);
      if (!isVerdict(decision)) return (decision as Wait).account;
      stop();
      resolve(decision);
      return undefined;
    };
    const expire = () => {
      // A pause's end moves the queue, and so starts the wait afresh.
      const until = pausedUntil(run) === undefined ? waiter.giveUpAt() : clock.now() + PAUSED_MS;
      if (clock.now() < until) cancelTimer = clock.at(until, expire);
      else waiter.giveUp(clock.now());
    };

    const waiter = waitQueues.join({ ledger: run.ledger, kind, ask }, account, clock.now());
    let cancelTimer = clock.at(waiter.giveUpAt(), expire);
    signal?.addEventListener("abort", abort);
  });
}
