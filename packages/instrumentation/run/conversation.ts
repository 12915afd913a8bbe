import { Pause } from "./pause.ts";
import type { Run } from "./run.ts";
import { WireTools } from "./wire-tools.ts";

/** A tool may take far longer than a pause between turns, and must not earn its loop a new budget. */
const IDLE_WHILE_TOOLS_RUN = 15 * 60_000;

/** The run of calls that nothing else bounds, each continuing one before it. It ends when it goes idle. */
export class Conversation {
  /** Undefined once it has gone idle. */
  run: Run | undefined;
  /** The outermost conversation, if this one is a sub-agent's. */
  readonly root: Conversation;
  /** How many replies its calls have had. */
  replies = 0;
  /** Is called once no call can join it. */
  onEnd: (() => void) | undefined;
  readonly #parent: Conversation | undefined;
  #workers: readonly Conversation[] = [];
  readonly #changed: (conversation: Conversation) => void;
  /** Its workers' calls count too. */
  #inFlight = 0;
  #failed = false;
  #quietSince: number;
  #cancelTimer: (() => void) | undefined;
  #resumeClock: ((now: number) => void) | undefined;

  /** @param changed Is told each time that a call has ended, and when the conversation has. */
  constructor(run: Run, parent: Conversation | undefined, changed: (conversation: Conversation) => void) {
    this.run = run;
    this.root = parent?.root ?? this;
    this.#parent = parent;
    this.#changed = changed;
    this.#quietSince = run.now();
    if (parent) parent.#workers = [...parent.#workers, this];
  }

  /** Itself or, once it has ended, the nearest above it that has not. */
  get open(): Conversation | undefined {
    return this.run ? this : this.#parent?.open;
  }

  get isQuiet(): boolean {
    return this.#inFlight === 0;
  }

  get awaitsTools(): boolean {
    return this.run?.featureIfUsed(WireTools)?.waiting ?? false;
  }

  /** Nothing of it is under way. */
  get isDone(): boolean {
    return this.isQuiet && !this.awaitsTools && this.#workers.every((worker) => worker.isDone);
  }

  callStarted(): void {
    // Once no tool call is pending, the sub-agents that were started for those calls are over.
    if (!this.awaitsTools) for (const worker of this.#workers) if (worker.isDone) worker.end();
    for (let each: Conversation | undefined = this; each; each = each.#parent) {
      each.#inFlight++;
      each.#cancelTimer?.();
      if (each.run) each.#resumeClock?.(each.run.now());
    }
  }

  callEnded(failed: boolean): void {
    this.#failed = failed;
    for (let each: Conversation | undefined = this; each; each = each.#parent) each.#afterCall();
  }

  end(): void {
    const { run } = this;
    if (!run) return;
    for (const worker of this.#workers) worker.end();
    if (this.#parent) this.#parent.#workers = this.#parent.#workers.filter((each) => each !== this);
    const failure = this.#failed ? { error: undefined } : undefined;
    const time = this.isQuiet ? this.#quietSince : run.now();
    this.#cancelTimer?.();
    // It is remembered long after this, as the author of its replies, and these would keep its run in memory.
    this.#cancelTimer = undefined;
    this.#resumeClock = undefined;
    this.run = undefined;
    this.onEnd?.();
    this.#changed(this);
    for (const call of run.inFlight.calls) call.abandon();
    run.end(failure, time);
  }

  #afterCall(): void {
    const { run } = this;
    this.#inFlight--;
    if (!run) return;
    this.#quietSince = run.now();
    this.#changed(this);
    if (!this.isQuiet) return;
    // It has answered, so the next move is a person's.
    if (run.boundary === "conversation" && this.isDone && !this.#failed)
      this.#resumeClock = run.ledger.clock.suspend(run.now());
    // Its span goes out at once, but it keeps refusing until it has been idle.
    if (run.ledger.ended) this.#endRuns();
    this.#endWhenIdle(run, run.ledger.policy.idleMs);
  }

  #endRuns(): void {
    for (const worker of this.#workers) worker.#endRuns();
    this.run?.end();
  }

  #endWhenIdle(run: Run, idleMs: number): void {
    const check = () => {
      // A pause is no idleness, and its caller gets as long again to come back for the grant.
      const pause = run.feature(Pause);
      const active = Math.max(this.#quietSince, pause.until === undefined ? pause.endedAt : run.now());
      if (active > this.#quietSince) {
        this.#quietSince = active;
        return this.#endWhenIdle(run, idleMs);
      }
      const toolsMayRun = !this.isDone && run.now() < this.#quietSince + IDLE_WHILE_TOOLS_RUN;
      if (toolsMayRun) this.#endWhenIdle(run, IDLE_WHILE_TOOLS_RUN);
      else this.end();
    };
    this.#cancelTimer = run.services.clock.at(this.#quietSince + idleMs, check, { keepAlive: false });
  }
}
