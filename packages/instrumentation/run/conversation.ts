import type { Context } from "@opentelemetry/api";
import type { Opening } from "./describe-run.ts";
import type { Run } from "./run.ts";
import { WireTools } from "./wire-tools.ts";

/** A tool may take far longer than a pause between turns, and must not earn its loop a new budget. */
const IDLE_WHILE_TOOLS_RUN = 15 * 60_000;

/** Past this many that are answered, or as many that await tools, those quiet for longest end early. */
const MAX_QUIET = 10_000;

/** The run of calls that nothing else bounds, each continuing the one before. It ends when it goes idle. */
export class Conversation {
  /** Undefined once it has gone idle. */
  run: Run | undefined;
  readonly #changed: (conversation: Conversation) => void;
  #inFlight = 0;
  #failed = false;
  #quietSince: number;
  #cancelTimer: (() => void) | undefined;

  /** @param changed Is told each time that a call has ended, and when the conversation has. */
  constructor(run: Run, changed: (conversation: Conversation) => void) {
    this.run = run;
    this.#changed = changed;
    this.#quietSince = run.now();
  }

  get isQuiet(): boolean {
    return this.#inFlight === 0;
  }

  get awaitsTools(): boolean {
    return this.run?.feature(WireTools).waiting ?? false;
  }

  callStarted(): void {
    this.#inFlight++;
    this.#cancelTimer?.();
  }

  callEnded(failed: boolean): void {
    const { run } = this;
    this.#inFlight--;
    this.#failed = failed;
    if (!run) return;
    this.#quietSince = run.now();
    this.#changed(this);
    if (!this.isQuiet) return;
    // Its span goes out at once, but it keeps refusing until it has been idle.
    if (run.ledger.ended) run.end();
    this.#endWhenIdle(run, run.ledger.policy.idleMs);
  }

  end(): void {
    const { run } = this;
    if (!run) return;
    const failure = this.#failed ? { error: undefined } : undefined;
    const time = this.isQuiet ? this.#quietSince : run.now();
    this.#cancelTimer?.();
    this.run = undefined;
    this.#changed(this);
    for (const call of run.inFlight.calls) call.abandon();
    run.end(failure, time);
  }

  #endWhenIdle(run: Run, idleMs: number): void {
    const check = () => {
      const toolsMayRun = this.awaitsTools && run.now() < this.#quietSince + IDLE_WHILE_TOOLS_RUN;
      if (toolsMayRun) this.#endWhenIdle(run, IDLE_WHILE_TOOLS_RUN);
      else this.end();
    };
    this.#cancelTimer = run.services.clock.at(this.#quietSince + idleMs, check, { keepAlive: false });
  }
}

/** The open conversations. */
export class Conversations {
  readonly #openRun: (opening: Opening) => Run;
  readonly #open = new Set<Conversation>();
  // Each in order of their latest call.
  readonly #answered = new Set<Conversation>();
  readonly #awaitingTools = new Set<Conversation>();

  constructor(openRun: (opening: Opening) => Run) {
    this.#openRun = openRun;
  }

  start(model: string, context: Context): Conversation {
    const run = this.#openRun({ boundary: "conversation", facts: { model }, context });
    const conversation = new Conversation(run, this.#file);
    this.#open.add(conversation);
    return conversation;
  }

  end(which: "all" | "answered"): void {
    for (const each of this.#open) if (which === "all" || (each.isQuiet && !each.awaitsTools)) each.end();
  }

  /**
   * The run of the hand-written loop that is due to call this tool: the one that was asked for these
   * arguments, else the latest that was asked for the tool at all.
   */
  expecting(tool: string, args: unknown): Run | undefined {
    const asked = [...this.#awaitingTools].flatMap(({ run }) =>
      run?.feature(WireTools).expects(tool) ? run : [],
    );
    const askedSo = (run: Run) => run.feature(WireTools).expects(tool, run.fingerprints.of(args));
    return asked.findLast(askedSo) ?? asked.at(-1);
  }

  readonly #file = (conversation: Conversation): void => {
    this.#answered.delete(conversation);
    this.#awaitingTools.delete(conversation);
    if (!conversation.run) {
      this.#open.delete(conversation);
      return;
    }
    const quiet = conversation.awaitsTools ? this.#awaitingTools : this.#answered;
    quiet.add(conversation);
    for (const oldest of quiet) {
      if (quiet.size <= MAX_QUIET) return;
      quiet.delete(oldest);
      if (oldest.isQuiet) oldest.end();
    }
  };
}
