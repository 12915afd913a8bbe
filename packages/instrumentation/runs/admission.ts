import {
  type Account,
  type Demand,
  type Gather,
  type ModelMoment,
  type Refusal,
  type Wait,
  WaitQueues,
} from "../../core/index.ts";
import { at, nextTurn, now } from "../clock.ts";
import type { Run } from "./run.ts";

type Decision<Admitted> = Admitted | Wait | Gather | Refusal;

export interface Applicant<Admitted> {
  run: Run;
  kind: string;
  /** Asks the ledger. */
  ask(moment: ModelMoment): Decision<Admitted>;
  /** What to draw first from pools that are kept elsewhere. */
  demand(): Demand;
  /** The caller's own signal. A step that it aborts while waiting is rejected with its reason. */
  signal?: AbortSignal | undefined;
}

const isVerdict = <Admitted extends { type: "admit" }>(
  decision: Decision<Admitted>,
): decision is Admitted | Refusal => decision.type === "admit" || decision.type === "refuse";

/** Asks the ledger once, unless the step must first wait for a pool to be drawn on. */
export function askOnce<Admitted>(applicant: Applicant<Admitted>, moment: ModelMoment): Decision<Admitted> {
  let demand: Demand | undefined;
  let waiting: Wait | undefined;
  for (const supply of moment.mayWait ? applicant.run.supplies() : []) {
    demand ??= applicant.demand();
    waiting = supply.cover(demand, moment.contenders ?? 1) ?? waiting;
  }
  return waiting ?? applicant.ask(moment);
}

/** Admits or refuses a step. It returns a promise only when the step has to wait. */
export function admit<Admitted extends { type: "admit" }>(
  applicant: Applicant<Admitted>,
): Admitted | Refusal | Promise<Admitted | Refusal> {
  const decision = askOnce(applicant, { now: now(), mayWait: true });
  return isVerdict(decision) ? decision : admitLater(applicant, decision);
}

/** For each outermost run, the calls that started together and have not yet been given their share. */
const gathering = new WeakMap<Run, { left: number }>();

async function admitLater<Admitted extends { type: "admit" }>(
  applicant: Applicant<Admitted>,
  first: Wait | Gather,
): Promise<Admitted | Refusal> {
  let decision: Decision<Admitted> = first;
  if (first.type === "gather") {
    const { root } = applicant.run;
    const burst = gathering.get(root) ?? { left: 0 };
    gathering.set(root, burst);
    burst.left++;
    await nextTurn();
    gathering.delete(root);
    const contenders = burst.left--;
    applicant.signal?.throwIfAborted();
    decision = askOnce(applicant, { now: now(), mayWait: true, contenders });
  }
  return isVerdict(decision) ? decision : wait(applicant, (decision as Wait).account);
}

const queues = new WaitQueues((drain) => queueMicrotask(() => drain(now())));

function wait<Admitted extends { type: "admit" }>(
  applicant: Applicant<Admitted>,
  account: Account,
): Promise<Admitted | Refusal> {
  const { run, kind, signal } = applicant;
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
      const decision = askOnce(applicant, moment);
      if (!isVerdict(decision)) return (decision as Wait).account;
      stop();
      resolve(decision);
      return undefined;
    };
    const expire = () => {
      if (now() < waiter.giveUpAt()) cancelTimer = at(waiter.giveUpAt(), expire);
      else waiter.giveUp(now());
    };

    const waiter = queues.join({ ledger: run.ledger, kind, ask }, account, now());
    let cancelTimer = at(waiter.giveUpAt(), expire);
    signal?.addEventListener("abort", abort);
  });
}
