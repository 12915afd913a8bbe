import {
  atCap,
  comfortableOutput,
  fullOutput,
  Hold,
  type ModelAdmission,
  noTokens,
  refusal,
  type Step,
  stopsLoops,
  USD,
  worstCase,
} from "../../core/index.ts";
import type { Edits, ReplyContent, ToolCall } from "../formats/index.ts";
import type { BudgetExceededError } from "../run/budget-error.ts";
import { atDeadline } from "../run/deadline.ts";
import type { AdmittedCall, CallEnding } from "./call.ts";
import { billedAs } from "./charge.ts";
import { failureOf, replyIn } from "./failure.ts";
import type { ModelStep } from "./model-step.ts";
import { ReplyTools } from "./reply-tools.ts";

/** The statuses that SDKs retry. */
const isRetried = (status: number): boolean => status >= 500 || [408, 409, 429].includes(status);

/** A model call that this process's ledger holds, from sending until it has settled and its tool calls are held. */
export class CallInFlight implements AdmittedCall {
  readonly type = "admitted";
  readonly edits: Edits;
  readonly needsCap: boolean;
  readonly checksTools: boolean;
  readonly mostToolCalls: number | undefined;
  readonly cutsRepetition: boolean;
  readonly signal: AbortSignal | undefined;
  readonly #step: ModelStep;
  readonly #admission: ModelAdmission;
  readonly #tools: ReplyTools;
  #controller: AbortController | undefined;
  #stopWatching: (() => void) | undefined;
  #stalled = false;
  #settled = false;
  /** Set once its reply has turned out to run in the background. */
  #background: { withdraw(): void } | undefined;

  constructor(step: ModelStep, admission: ModelAdmission, caller: AbortSignal | undefined) {
    const { run, start } = step;
    const { call, capped, outputTokens, final, toolsOff, oneTool, dropTools, keepCache, hold } = admission;
    this.#step = step;
    this.#admission = admission;
    this.#tools = new ReplyTools(run, start.context);
    this.edits = {
      maxOutputTokens: capped ? outputTokens : undefined,
      model: call.model === start.request.model ? undefined : call.model,
      final,
      toolsOff,
      oneTool,
      dropTools: dropTools.length > 0 ? dropTools : undefined,
      keepCache,
      logprobs: start.listener?.logprobs,
    };
    this.mostToolCalls = admission.mostToolCalls;
    this.cutsRepetition = stopsLoops(run.ledger);
    this.needsCap = outputTokens < fullOutput(call);
    this.checksTools =
      start.request.tools.length > 0 &&
      hold.accounts.some(
        ({ enforced, limited }) => enforced && (limited.length > 0 || run.ledger.policy.tools.size > 0),
      );
    step.admitted(admission);
    run.inFlight.add(this);
    this.signal =
      run.ledger.deadlineFor(start.place.kind) || run.root.policy.usesPool ? this.#abortable(caller) : caller;
  }

  /** The step as it is shown while its reply is to come: at its worst case, with a very high cap taken as a usual one. */
  asIfLost(): Step {
    const { call, outputTokens } = this.#admission;
    const output = Math.min(outputTokens, comfortableOutput(call));
    const tokens = { ...noTokens(), input: call.inputTokens, output: output * call.choices };
    const cost = atCap(worstCase(call), output)[USD];
    return this.#step.asStep(
      "ok",
      { cost, basis: call.price ? "estimated" : "unpriced", tokens },
      this.#step.run.now(),
    );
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
    const { hold, call } = this.#admission;
    this.#admission.hold = new Hold(hold.accounts, hold.amount, false, call.unseenInput);
    hold.release();
  }

  left(reply: ReplyContent | undefined): void {
    if (reply) this.#step.start.conversation?.hear(reply);
  }

  async settle(ending: CallEnding): Promise<BudgetExceededError | undefined> {
    const reply = replyIn(ending);
    if (reply?.pending) {
      this.left(reply);
      return void this.#awaitFetch(ending);
    }
    if (this.#settled) return void this.#correct(ending);
    const inBackground = this.#background !== undefined;
    this.#book(ending);

    const failed = ending.type !== "ended" || reply?.error !== undefined;
    if (reply && !reply.usage && !failed && !inBackground) this.#warnOfNoUsage();
    const delivered = ending.type === "ended" && !failed && !ending.discarded;
    const calls = this.#step.start.toolsAreSteps && delivered ? (reply?.toolCalls ?? []) : [];
    if (failed) this.#tools.drop();
    const refused = calls.length > 0 ? await this.#tools.holdWhole(calls) : undefined;
    // A call that we moved to another model is sent again as it was written.
    const moved = this.edits.model !== undefined;
    const mayRepeat =
      ending.type === "status" ? moved || isRetried(ending.status) : !delivered || refused !== undefined;
    this.#endRequest(failed, mayRepeat);
    const { run } = this.#step;
    const { ended } = run.ledger;
    if (ending.type === "failed" && reply?.repeats && ended)
      return this.#step.forCaller(run.refuse(ended, "the rest of a reply"));
    const error = ending.type === "status" && ending.ofCap ? this.#refuseUncapped(ending.status) : refused;
    return error && this.#step.forCaller(error);
  }

  #book(ending: CallEnding): void {
    const { hold } = this.#admission;
    this.#settled = true;
    this.#background?.withdraw();
    this.#step.run.services.warnings.guarded("settling a model call", () =>
      this.#step.settle(this.#admission, billedAs(ending)),
    );
    // Does nothing unless the line above failed, and then the step is booked at its hold.
    hold.settle(hold.amount);
  }

  /** Each later fetch of a background reply comes here again, and so keeps its conversation from going idle. */
  #endRequest(failed: boolean, mayRepeat = false): void {
    const { run, start } = this.#step;
    this.#stopWatching?.();
    if (!run.inFlight.calls.has(this)) start.conversation?.callStarted();
    start.conversation?.callEnded(failed, mayRepeat);
    run.inFlight.delete(this);
  }

  /**
   * A background reply stays held, and nothing waits for it, until a fetch finds it finished. If its run ends
   * first, it is booked as an estimate.
   */
  #awaitFetch(latest: CallEnding): void {
    const { run } = this.#step;
    if (this.#settled) return;
    this.stalled();
    this.#background?.withdraw();
    this.#background = { withdraw: run.beforeEnd(() => this.#book(latest)) };
    if (!run.isOpen) this.#book(latest);
    this.#endRequest(false);
  }

  #correct(ending: CallEnding): void {
    const billed = billedAs(ending);
    if (!this.#background || billed.type === "lost") return;
    this.#background = undefined;
    this.#step.run.services.warnings.guarded("settling a model call", () =>
      this.#step.correct(this.#admission, billed),
    );
  }

  cutOff(error: BudgetExceededError): void {
    if (!this.#controller) return;
    this.#controller.abort(this.#step.forCaller(error));
    // The transport may be slow to notice, and the run is about to end.
    void this.settle(failureOf(error));
  }

  #abortable(caller: AbortSignal | undefined): AbortSignal {
    const { run, name, start } = this.#step;
    this.#controller = new AbortController();
    this.#stopWatching = atDeadline(run, start.place.kind, name, (error) => this.cutOff(error));
    return caller ? AbortSignal.any([caller, this.#controller.signal]) : this.#controller.signal;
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
