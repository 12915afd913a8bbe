import type { Context } from "@opentelemetry/api";
import { bookTool, type Hold, type Place, toolKind } from "../../core/index.ts";
import type { ToolCall, ToolResult } from "../formats/index.ts";
import { admit, askOnce } from "./admission.ts";
import { Attempts } from "./attempts.ts";
import type { BudgetExceededError } from "./budget-error.ts";
import type { Run } from "./run.ts";
import { placeOf, scopeOf } from "./scope.ts";
import { attemptKey, ToolStep, toolToAdmit } from "./tool-step.ts";

/** A tool call that a reply has asked for and whose result has not yet come back. */
export interface AskedTool {
  readonly id: string;
  readonly name: string;
  /** A hook will see the call and can refuse it alone. */
  readonly hooked: boolean;
  readonly place: Place;
  readonly context: Context;
  /** A fingerprint, known when the reply has ended. */
  args: string;
  argsText?: string | undefined;
  at: number;
  hold: Hold | undefined;
}

/**
 * A run's tool calls as the wire shows them: asked for in a reply, answered in the next request. Each is
 * held in between. A hook that sees the call run claims it, so that it is counted once.
 */
export class WireTools {
  readonly #run: Run;
  readonly #asked = new Set<AskedTool>();
  readonly #leftToHooks = new Set<string>();

  constructor(run: Run) {
    this.#run = run;
    run.beforeEnd(() => this.#close());
  }

  get waiting(): boolean {
    return this.#asked.size > 0;
  }

  /** A hook will see this tool's calls, though the scope that they are asked for in cannot say so. */
  leaveToHook(name: string): void {
    this.#leftToHooks.add(name);
  }

  note({ id, name }: ToolCall, context: Context): AskedTool {
    const scope = scopeOf(context);
    const place = placeOf(scope, toolKind(this.#run.ledger, name, scope.kind));
    const asked = {
      id,
      name,
      hooked: scope.hooked || this.#leftToHooks.has(name),
      place,
      context,
      args: "",
      at: this.#run.now(),
      hold: undefined,
    };
    this.#asked.add(asked);
    return asked;
  }

  /**
   * Holds a call if it fits now. With `mayWait` it waits for calls in flight; without, a call that would
   * have to wait is left for later. Gives the error that must fail the reply if the call cannot fit.
   */
  async hold(asked: AskedTool, mayWait: boolean): Promise<BudgetExceededError | undefined> {
    const run = this.#run;
    const { place, name, hooked } = asked;
    if (asked.hold || hooked || !this.#asked.has(asked)) return undefined;
    const step = toolToAdmit(run, place, { name, inReply: true });
    const decision = mayWait ? await admit(step) : askOnce(step, { now: run.now(), mayWait: true });
    if (decision.type === "refuse") return this.#step(asked, 1).refuse(decision);
    if (decision.type !== "admit") return undefined;
    if (this.#asked.has(asked)) asked.hold = decision.hold;
    else decision.hold.release();
    return undefined;
  }

  /** Forgets a call that will not run. */
  drop(asked: AskedTool): void {
    this.#asked.delete(asked);
    asked.hold?.release();
  }

  /**
   * Hands a call over to the hook that sees it run: by id, else by name, else by its arguments. With
   * `anyFree`, any call of a tool that the policy does not name will do, since code may meter it under another name.
   */
  claim(name: string, id: string | undefined, args: string, anyFree = false): AskedTool | undefined {
    const same = (asked: AskedTool) => args !== "" && asked.args === args;
    const found =
      (id && this.#find((asked) => asked.id === id)) ||
      (this.#find((asked) => asked.name === name && same(asked)) ??
        this.#find((asked) => asked.name === name) ??
        this.#find((asked) => !asked.hooked && same(asked)) ??
        this.#find((asked) => anyFree && !asked.hooked && !this.#run.ledger.policy.tools.has(asked.name)));
    if (found) this.drop(found);
    return found ?? this.#run.parent?.feature(WireTools).claim(name, id, "");
  }

  expects(name: string, args?: string): boolean {
    return this.#find((asked) => asked.name === name && (args ?? asked.args) === asked.args) !== undefined;
  }

  /** Ends the calls whose results a request carries. */
  answer(results: readonly ToolResult[]): void {
    for (const { id, name, result, failed } of results) {
      const asked =
        (id && this.#find((each) => each.id === id)) || this.#find((each) => !each.id && each.name === name);
      if (asked) this.#settle(asked, { result, error: failed ? "tool_error" : undefined });
    }
  }

  /** A call whose result never came may have run all the same, unless a hook would have seen it. */
  #close(): void {
    for (const asked of this.#asked) {
      if (asked.hold) this.#settle(asked, undefined);
      else this.drop(asked);
    }
  }

  #settle(asked: AskedTool, ending: Parameters<ToolStep["settle"]>[1]): void {
    const run = this.#run;
    const { name, place, args } = asked;
    const attempt = run.feature(Attempts).begin(attemptKey(name, args));
    this.drop(asked);
    this.#step(asked, attempt).settle(bookTool(run.ledger, place, { name, retry: attempt > 1 }), ending);
  }

  #step({ id, name, args, argsText, place, context, at }: AskedTool, attempt: number): ToolStep {
    const step = new ToolStep(this.#run, { name, callId: id, args, argsText, place, attempt, context });
    step.startedAt = at;
    return step;
  }

  #find(matches: (asked: AskedTool) => boolean): AskedTool | undefined {
    for (const asked of this.#asked) if (matches(asked)) return asked;
    return undefined;
  }
}
