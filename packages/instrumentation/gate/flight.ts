import type { ModelAdmission, Step } from "../../core/index.ts";
import type { BudgetExceededError } from "../budget-error.ts";
import { now } from "../clock.ts";
import type { Reply, ToolCall } from "../formats/index.ts";
import type { CallInFlight } from "../runs/calls-in-flight.ts";
import { atDeadline } from "../runs/deadline.ts";
import { errorType } from "../runs/run-span.ts";
import type { AskedTool } from "../runs/wire-tools.ts";
import { guarded } from "../warn.ts";
import { estimatedCharge, type ModelEnding } from "./charge.ts";
import type { ModelStep } from "./model-step.ts";
import { neverSent } from "./never-sent.ts";

/** A proxy gave up waiting, while the provider behind it may have gone on to write and bill the reply. */
const PROXY_GAVE_UP = [504, 524];

/** A reply whose usage was read has come far enough to be billed exactly, whatever happened after. */
const endingOf = (reply: Reply | undefined, error: string | undefined): ModelEnding =>
  reply?.usage
    ? { type: "replied", error: reply.error, reply, usage: reply.usage }
    : { type: "lost", error, reply };

/** An admitted model call, from sending until it has settled and its tool calls are held. */
export class Flight implements CallInFlight {
  /** Aborts with the caller's signal, or at the deadline. */
  readonly signal: AbortSignal | undefined;
  /** Set when the deadline has cut the call off. */
  cutOff: BudgetExceededError | undefined;
  readonly #step: ModelStep;
  readonly #admission: ModelAdmission;
  readonly #asked: AskedTool[] = [];
  readonly #stopWatching: (() => void) | undefined;
  #settled = false;
  #landed = false;

  constructor(step: ModelStep, admission: ModelAdmission, caller: AbortSignal | undefined) {
    this.#step = step;
    this.#admission = admission;
    this.signal = caller;
    step.admitted(admission);
    const { run, name, start } = step;
    run.inFlight.add(this);
    if (!run.ledger.deadlineFor(start.place.kind)) return;

    const controller = new AbortController();
    const abort = () => controller.abort(caller?.reason);
    const cancel = atDeadline(run, start.place.kind, name, (error) => {
      this.cutOff = error;
      this.lost(error, undefined);
      controller.abort(error);
    });
    caller?.addEventListener("abort", abort);
    if (caller?.aborted) abort();
    this.signal = controller.signal;
    // Named first, for the reason that `describeCall` gives.
    const stopWatching = () => {
      cancel?.();
      caller?.removeEventListener("abort", abort);
    };
    this.#stopWatching = stopWatching;
  }

  asIfLost(): Step {
    return this.#step.asStep("ok", estimatedCharge(this.#admission), now());
  }

  abandon(): void {
    this.#settle({ type: "lost", error: "abandoned", reply: undefined });
    this.#step.run.inFlight.delete(this);
  }

  /** The request or its reply failed. */
  lost(error: unknown, reply: Reply | undefined): void {
    const code = neverSent(error);
    if (code) this.#settle({ type: "rejected", error: code });
    else this.#settle(endingOf(reply, errorType(error)));
    this.#land(true);
  }

  rejected(status: number): void {
    const error = String(status);
    this.#settle(
      PROXY_GAVE_UP.includes(status)
        ? { type: "lost", error, reply: undefined }
        : { type: "rejected", error },
    );
    this.#land(true);
  }

  /** Holds the tool calls that a stream has begun. Gives the error that must fail it if one cannot fit. */
  streamedTools(calls: readonly ToolCall[]): Promise<BudgetExceededError | undefined> | undefined {
    return this.#noteTools(calls) ? this.#holdTools(false) : undefined;
  }

  /** Settles a reply that has ended, or that we could not read. Gives the error that must fail it, if any. */
  replied(
    reply: Reply | undefined,
    failing?: BudgetExceededError,
  ): Promise<BudgetExceededError | undefined> | undefined {
    if (this.#settled) return undefined;
    this.#settle(endingOf(reply, reply?.error));
    const calls = failing || !reply ? [] : reply.toolCalls;
    this.#noteTools(calls);
    if (this.#asked.length === 0 || failing) {
      this.#land(reply?.error !== undefined);
      return undefined;
    }
    for (const [index, asked] of this.#asked.entries()) {
      asked.args = this.#step.run.fingerprints.of(calls[index]?.args);
      asked.at = now();
    }
    return this.#holdTools(true).finally(() => this.#land(false));
  }

  #noteTools(calls: readonly ToolCall[]): boolean {
    const { run, start } = this.#step;
    if (!start.toolsAreSteps || calls.length <= this.#asked.length) return false;
    for (const call of calls.slice(this.#asked.length))
      this.#asked.push(run.wireTools.note(call, start.context));
    return true;
  }

  async #holdTools(mayWait: boolean): Promise<BudgetExceededError | undefined> {
    const { wireTools } = this.#step.run;
    for (const asked of this.#asked) {
      const error = await wireTools.hold(asked, mayWait);
      if (!error) continue;
      for (const each of this.#asked) wireTools.drop(each);
      return error;
    }
    return undefined;
  }

  #settle(ending: ModelEnding): void {
    if (this.#settled) return;
    this.#settled = true;
    const { hold } = this.#admission;
    guarded("settling a model call", () => this.#step.settle(this.#admission, ending));
    // Does nothing unless the line above failed, and then the step is booked at its hold.
    hold.settle(hold.amount);
  }

  #land(failed: boolean): void {
    if (this.#landed) return;
    this.#landed = true;
    this.#stopWatching?.();
    if (failed) for (const asked of this.#asked) this.#step.run.wireTools.drop(asked);
    this.#step.start.conversation?.callEnded(failed);
    this.#step.run.inFlight.delete(this);
  }
}
