import { fullOutput, Hold, type ModelAdmission, refusal, type Step } from "../../core/index.ts";
import type { Edits, Reply, ToolCall } from "../formats/index.ts";
import type { BudgetExceededError } from "../run/budget-error.ts";
import { atDeadline } from "../run/deadline.ts";
import type { AdmittedCall, CallEnding } from "./call.ts";
import { estimatedCharge, type ModelEnding } from "./charge.ts";
import { failureOf } from "./failure.ts";
import type { ModelStep } from "./model-step.ts";
import { ReplyTools } from "./reply-tools.ts";

/** A proxy gave up waiting, while the provider behind it may have gone on to write and bill the reply. */
const PROXY_GAVE_UP = [504, 524];

/** A model call that this process's ledger holds, from sending until it has settled and its tool calls are held. */
export class CallInFlight implements AdmittedCall {
  readonly type = "admitted";
  readonly edits: Edits;
  readonly needsCap: boolean;
  readonly checksTools: boolean;
  readonly signal: AbortSignal | undefined;
  readonly #step: ModelStep;
  readonly #admission: ModelAdmission;
  readonly #tools: ReplyTools;
  #stopWatching: (() => void) | undefined;
  #stalled = false;
  #settled = false;

  constructor(step: ModelStep, admission: ModelAdmission, caller: AbortSignal | undefined) {
    const { run, start } = step;
    const { call, capped, outputTokens, toolsOff, oneTool, dropTools, keepCache, hold } = admission;
    this.#step = step;
    this.#admission = admission;
    this.#tools = new ReplyTools(run, start.context);
    this.edits = {
      maxOutputTokens: capped ? outputTokens : undefined,
      model: call.model === start.request.model ? undefined : call.model,
      toolsOff,
      oneTool,
      dropTools: dropTools.length > 0 ? dropTools : undefined,
      keepCache,
      logprobs: start.listener?.logprobs,
    };
    this.needsCap = outputTokens < fullOutput(call);
    this.checksTools =
      start.request.tools.length > 0 &&
      hold.accounts.some(
        ({ enforced, limited }) => enforced && (limited.length > 0 || run.ledger.policy.tools.size > 0),
      );
    step.admitted(admission);
    run.inFlight.add(this);
    this.signal = run.ledger.deadlineFor(start.place.kind) ? this.#abortAtDeadline(caller) : caller;
  }

  /** The step as it would be booked if its reply never came. */
  asIfLost(): Step {
    return this.#step.asStep("ok", estimatedCharge(this.#admission), this.#step.run.now());
  }

  abandon(): void {
    void this.settle({ type: "failed", error: "abandoned" });
  }

  async holdTools(calls: readonly ToolCall[]): Promise<BudgetExceededError | undefined> {
    if (!this.#step.start.toolsAreSteps || this.#settled) return undefined;
    const refused = await this.#tools.holdBegun(calls);
    return refused && this.#step.forCaller(refused);
  }

  stalled(): void {
    if (this.#stalled || this.#settled) return;
    this.#stalled = true;
    const { hold } = this.#admission;
    this.#admission.hold = new Hold(hold.accounts, hold.amount, false);
    hold.release();
  }

  async settle(ending: CallEnding): Promise<BudgetExceededError | undefined> {
    if (this.#settled) return undefined;
    this.#settled = true;
    const { run, start } = this.#step;
    const { hold } = this.#admission;
    const billed = billedAs(ending);
    run.services.warnings.guarded("settling a model call", () => this.#step.settle(this.#admission, billed));
    // Does nothing unless the line above failed, and then the step is booked at its hold.
    hold.settle(hold.amount);

    const reply = ending.type === "ended" ? ending.reply : undefined;
    const failed = ending.type !== "ended" || reply?.error !== undefined;
    if (reply && !reply.usage && !failed) this.#warnOfNoUsage();
    const calls = start.toolsAreSteps && !failed ? (reply?.toolCalls ?? []) : [];
    if (failed) this.#tools.drop();
    const refused = calls.length > 0 ? await this.#tools.holdWhole(calls) : undefined;
    this.#stopWatching?.();
    start.conversation?.callEnded(failed);
    run.inFlight.delete(this);
    const error = ending.type === "status" && ending.ofCap ? this.#refuseUncapped(ending.status) : refused;
    return error && this.#step.forCaller(error);
  }

  #abortAtDeadline(caller: AbortSignal | undefined): AbortSignal {
    const { run, name, start } = this.#step;
    const controller = new AbortController();
    this.#stopWatching = atDeadline(run, start.place.kind, name, (error) => {
      controller.abort(this.#step.forCaller(error));
      // The transport may be slow to notice, and the run is about to end.
      void this.settle(failureOf(error));
    });
    return caller ? AbortSignal.any([caller, controller.signal]) : controller.signal;
  }

  #refuseUncapped(status: number): BudgetExceededError {
    const { run, name } = this.#step;
    const { hold, outputTokens } = this.#admission;
    const tightest = hold.accounts.find(({ enforced, limited }) => enforced && limited.length > 0);
    const cause = refusal(
      "blocks",
      tightest?.ceilingName(tightest.limited[0] ?? 0) ?? "usd",
      `it fits only with an output cap of ${outputTokens} tokens, and its provider answers ${status} to that cap. ` +
        "Set a cap that the provider takes in the request, or raise the ceiling",
    );
    run.ledger.outcome.refused(cause, run.now());
    return run.refuse(cause, `a call to ${name}`);
  }

  #warnOfNoUsage(): void {
    const { run, name } = this.#step;
    run.services.warnings.once(
      `usage ${name}`,
      `a reply from ${name} had no usage that could be read. Such calls are booked as estimates.`,
    );
  }
}

function billedAs(ending: CallEnding): ModelEnding {
  if (ending.type === "status") {
    const error = String(ending.status);
    return PROXY_GAVE_UP.includes(ending.status)
      ? { type: "lost", error, reply: undefined }
      : { type: "rejected", error };
  }
  if (ending.type === "failed" && ending.neverSent) return { type: "rejected", error: ending.neverSent };
  return ofReply(ending.reply, ending.type === "failed" ? ending.error : ending.reply?.error);
}

/** A reply whose usage was read has come far enough to be billed exactly, whatever happened after. */
const ofReply = (reply: Reply | undefined, error: string | undefined): ModelEnding =>
  reply?.usage
    ? { type: "replied", error: reply.error, reply, usage: reply.usage }
    : { type: "lost", error, reply };
