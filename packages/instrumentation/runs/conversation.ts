import type { Context } from "@opentelemetry/api";
import { now } from "../clock.ts";
import { openRun } from "./open-run.ts";
import type { Run } from "./run.ts";

/** A tool may take far longer than a pause between turns, and must not earn its loop a new budget. */
const IDLE_WHILE_TOOLS_RUN = 15 * 60_000;

/** Past this many that are answered, or as many that await tools, those quiet for longest end early. */
const MAX_QUIET = 10_000;
/** Several at a time, since finding the first member of a set takes a walk over those deleted. */
const ENDED_AT_ONCE = 32;

const open = new Set<Conversation>();

// Each in order of their latest call.
const withAnswer = new Set<Conversation>();
const awaitingTools = new Set<Conversation>();
const SETS = [open, withAnswer, awaitingTools];

export function endConversations(which: "all" | "answered"): void {
  for (const conversation of open) if (which === "all" || conversation.answered) conversation.end();
}

/**
 * The run of the hand-written loop that is due to call this tool: the one that was asked for these
 * arguments, else the latest that was asked for the tool at all.
 */
export function conversationExpecting(tool: string, args: unknown): Run | undefined {
  const waiting = [...awaitingTools];
  const asked = ({ run }: Conversation) => run?.wireTools.expects(tool);
  const askedSo = ({ run }: Conversation) => run?.wireTools.expects(tool, run.fingerprints.of(args));
  const exact = waiting.length > 1 ? waiting.findLast((each) => asked(each) && askedSo(each)) : undefined;
  return (exact ?? waiting.findLast(asked))?.run;
}

/** The run of calls that nothing else bounds, each continuing the one before. It ends when it goes idle. */
export class Conversation {
  /** Undefined once it has gone idle. */
  run: Run | undefined;
  #inFlight = 0;
  #failed = false;
  #quietSince = now();
  #timer: NodeJS.Timeout;

  constructor(model: string, context: Context) {
    this.run = openRun({ boundary: "conversation", facts: { model }, context });
    this.#timer = setTimeout(
      () => this.#check(),
      Math.min(this.run.ledger.policy.idleMs, IDLE_WHILE_TOOLS_RUN),
    ).unref();
    open.add(this);
  }

  get answered(): boolean {
    return this.#inFlight === 0 && !this.run?.wireTools.waiting;
  }

  callStarted(): void {
    this.#inFlight++;
  }

  callEnded(failed: boolean): void {
    this.#inFlight--;
    this.#failed = failed;
    this.#quietSince = now();
    if (!this.run) return;
    const { waiting } = this.run.wireTools;
    (waiting ? withAnswer : awaitingTools).delete(this);
    this.#joinLast(waiting ? awaitingTools : withAnswer);
    // Its span goes out at once, but it keeps refusing until it has been idle.
    if (this.#inFlight === 0 && this.run.ledger.ended) this.run.end();
  }

  end(): void {
    clearTimeout(this.#timer);
    for (const set of SETS) set.delete(this);
    const failure = this.#failed ? { error: undefined } : undefined;
    const time = this.#inFlight > 0 ? now() : this.#quietSince;
    for (const call of this.run?.inFlight.calls ?? []) call.abandon();
    this.run?.end(failure, time);
    this.run = undefined;
  }

  #joinLast(quiet: Set<Conversation>): void {
    quiet.delete(this);
    if (quiet.add(this).size <= MAX_QUIET) return;
    for (const old of quiet) {
      quiet.delete(old);
      if (old.#inFlight === 0) old.end();
      if (quiet.size <= MAX_QUIET - ENDED_AT_ONCE) return;
    }
  }

  #check(): void {
    const idleMs = Math.max(this.run?.ledger.policy.idleMs ?? 0, this.answered ? 0 : IDLE_WHILE_TOOLS_RUN);
    if (this.#inFlight === 0 && now() >= this.#quietSince + idleMs) this.end();
    else this.#timer.refresh();
  }
}
