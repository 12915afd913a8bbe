import {
  type Account,
  type ClassPolicy,
  LoopBreaker,
  type ModelMoment,
  type Nanos,
  pastDeadline,
  type Reason,
  type RunStatus,
  USD,
} from "../../../core/index.ts";
import { Agents } from "./agents.ts";
import { type Asking, bookCall } from "./book-call.ts";
import { type Booking, bookStep, recordedCost } from "./book-step.ts";
import type { RecordedStep, Recording } from "./recording.ts";
import { Timeline } from "./timeline.ts";
import { WaitingRoom } from "./waiting-room.ts";

/**
 * - `untouched`: every step goes as recorded.
 * - `degraded`: the run gets to its end, with steps changed or left out.
 * - `cut`: it is stopped, or made to answer, before its end.
 */
export type Verdict = "untouched" | "degraded" | "cut";

export interface Replay {
  verdict: Verdict;
  /** What `withRun` would have returned. */
  status: RunStatus;
  reasons: Reason[];
  /** The name of the ceiling that stopped it, or "". */
  exceeded: string;
  recordedCost: Nanos;
  cost: Nanos;
  stepsSent: number;
  waitedMs: number;
}

interface Attempt extends Asking {
  index: number;
  askedAt: number;
}

/** A provider's count of input takes about this long, and other calls may overtake meanwhile. */
const COUNT_MS = 100;

/**
 * Runs a recording through admission on a simulated clock. Limits across runs, `match` rules, ceilings given in code,
 * bids and the room that parallel branches leave are not replayed.
 */
export const replayRun = (recording: Recording, policy: ClassPolicy): Replay =>
  new Simulation(recording, policy).run();

class Simulation {
  readonly #recording: Recording;
  readonly #agents: Agents;
  readonly #timeline: Timeline;
  readonly #loops: LoopBreaker | undefined;
  /** The next to end comes last. */
  readonly #inFlight: { attempt: Attempt; booking: Booking; endsAt: number; aborted: boolean }[] = [];
  /** Most runs never wait. */
  #waiting: WaitingRoom | undefined;
  #now = 0;
  #stepsSent = 0;
  #waitedMs = 0;

  constructor(recording: Recording, policy: ClassPolicy) {
    this.#recording = recording;
    this.#agents = new Agents(policy, recording);
    this.#timeline = new Timeline(recording);
    const acts = policy.loops === "stop" || policy.loops === "answer";
    this.#loops = acts ? new LoopBreaker(this.#agents.lead.ledger) : undefined;
  }

  run(): Replay {
    for (;;) {
      const settleAt = this.#inFlight.at(-1)?.endsAt ?? Infinity;
      const startAt = this.#timeline.nextStart();
      const giveUpAt = this.#waiting?.checkAt ?? Infinity;
      const next = Math.min(settleAt, startAt, giveUpAt);
      if (next === Infinity) return this.#finish();
      this.#now = Math.max(this.#now, next);
      if (next === settleAt) this.#settleNext();
      else if (next === startAt) this.#startNext();
      else this.#waiting?.endWaits(this.#now);
    }
  }

  #startNext(): void {
    const index = this.#timeline.take();
    const step = this.#recording.steps[index] as RecordedStep;
    const agent = this.#agents.agent(step.worker, this.#now);
    const attempt = { index, step, agent, place: agent.placeOf(step), askedAt: this.#now };
    if (agent.ledger.ended || !agent.reaches(step, attempt.place)) this.#timeline.ended(index, this.#now);
    else this.#askOrWait(attempt, step.startingWith);
  }

  #askOrWait(attempt: Attempt, contenders: number): void {
    const { agent, place, askedAt: now } = attempt;
    const account = this.#ask(attempt, { now, mayWait: true, contenders });
    if (!account) return;
    const ask = (moment: ModelMoment) => this.#ask(attempt, moment);
    this.#waiting ??= new WaitingRoom();
    this.#waiting.join({ ledger: agent.ledger, kind: place.kind, ask }, account, now);
  }

  /** Returns the account that the step has to wait on, if any. */
  #ask(attempt: Attempt, moment: ModelMoment): Account | undefined {
    const { index, step, agent, place } = attempt;
    const { now } = moment;
    const booking = step.call
      ? bookCall(attempt, step.call, moment)
      : bookStep(agent.ledger, place, step, moment);
    if (booking.type === "wait") return booking.account;
    this.#waitedMs += now - attempt.askedAt;
    if (booking.type === "refuse") {
      this.#timeline.ended(index, now);
      return undefined;
    }
    const counting = booking.again === "counted";
    if (!counting) this.#stepsSent++;
    const durationMs = counting ? COUNT_MS : step.durationMs;
    const deadline = agent.ledger.deadlineFor(place.kind)?.deadline ?? Infinity;
    const endsAt = Math.min(now + durationMs, deadline);
    const flight = { attempt, booking, endsAt, aborted: now + durationMs > deadline };
    this.#inFlight.splice(this.#inFlight.findLastIndex((other) => other.endsAt > endsAt) + 1, 0, flight);
    return undefined;
  }

  #settleNext(): void {
    const flight = this.#inFlight.pop();
    if (!flight) return;
    const { index, step, agent, place } = flight.attempt;
    const { outcome } = this.#agents.lead.ledger;
    const now = this.#now;
    flight.booking.settle(now);
    const { again } = flight.booking;
    if (again && !flight.aborted) {
      this.#askOrWait({ ...flight.attempt, askedAt: now, [again]: true }, 1);
      this.#waiting?.drain(now);
      return;
    }
    this.#timeline.ended(index, now);
    const timed = flight.aborted && agent.ledger.deadlineFor(place.kind);
    if (timed) outcome.refused(pastDeadline(timed, now, 0), now);
    const loop = this.#loops?.see(step.original, index, now);
    if (loop) outcome.end(loop, now);
    this.#waiting?.drain(now);
  }

  #finish(): Replay {
    const { durationMs, steps } = this.#recording;
    const { ledger, endedEarly } = this.#agents.lead;
    const { outcome, account } = ledger;
    const endsAt = Math.max(this.#now, this.#timeline.endOf(durationMs));
    if (endsAt > account.deadline && !endedEarly) outcome.end(pastDeadline(account, endsAt, 0), endsAt);
    this.#agents.close(endsAt);
    const { status, reasons, exceeded } = outcome;
    return {
      verdict: exceeded || endedEarly ? "cut" : status === "ok" ? "untouched" : "degraded",
      status,
      reasons,
      exceeded: exceeded?.ceiling ?? "",
      recordedCost: steps.reduce((sum, step) => sum + recordedCost(ledger, step), 0),
      cost: account.spent[USD],
      stepsSent: this.#stepsSent,
      waitedMs: this.#waitedMs,
    };
  }
}
