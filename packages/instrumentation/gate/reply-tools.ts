import type { Context } from "@opentelemetry/api";
import type { ToolCall } from "../formats/index.ts";
import type { BudgetExceededError } from "../run/budget-error.ts";
import { textForGist } from "../run/fingerprint.ts";
import type { Run } from "../run/run.ts";
import { type AskedTool, WireTools } from "../run/wire-tools.ts";

/** The tool calls that one reply asks for. They fit together, or the reply fails. */
export class ReplyTools {
  readonly #run: Run;
  readonly #context: Context;
  readonly #asked: AskedTool[] = [];
  #refused = false;

  constructor(run: Run, context: Context) {
    this.#run = run;
    this.#context = context;
  }

  /** Holds those that a stream has begun, if they fit now. Gives the refusal if one never could. */
  holdBegun(calls: readonly ToolCall[]): Promise<BudgetExceededError | undefined> {
    this.#note(calls);
    return this.#hold(false);
  }

  /** Holds all of a whole reply's, waiting for room if need be. */
  holdWhole(calls: readonly ToolCall[]): Promise<BudgetExceededError | undefined> {
    this.#note(calls);
    for (const [index, asked] of this.#asked.entries()) {
      asked.args = this.#run.fingerprints.of(calls[index]?.args);
      asked.argsText = textForGist(calls[index]?.args);
      asked.at = this.#run.now();
    }
    return this.#hold(true);
  }

  /** None of them will run. */
  drop(): void {
    for (const asked of this.#asked.splice(0)) this.#run.feature(WireTools).drop(asked);
  }

  #note(calls: readonly ToolCall[]): void {
    if (this.#refused) return;
    for (const call of calls.slice(this.#asked.length))
      this.#asked.push(this.#run.feature(WireTools).note(call, this.#context));
  }

  async #hold(mayWait: boolean): Promise<BudgetExceededError | undefined> {
    for (const asked of this.#asked) {
      const error = await this.#run.feature(WireTools).hold(asked, mayWait);
      if (!error) continue;
      this.#refused = true;
      this.drop();
      return error;
    }
    return undefined;
  }
}
