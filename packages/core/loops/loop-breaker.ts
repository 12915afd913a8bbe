import { type Ledger, type Refusal, refusal } from "../ledger/index.ts";
import type { Finding, Step } from "../trajectory.ts";
import { LoopWatch } from "./loop-watch.ts";

/** The model calls that a run has for its answer. If it is still looping after them, it is stopped. */
const CALLS_TO_ANSWER = 3;

/**
 * Whether a loop would end this run, or one that it is a part of, at once. Only then is a runaway stream cut off.
 * Under `loops: answer` it goes on to its cap.
 */
export const stopsLoops = ({ enforced, policy, parent }: Ledger): boolean =>
  (enforced && policy.loops === "stop") || (parent !== undefined && stopsLoops(parent));

/** Does to a run that loops what its policy's `loops` says. */
export class LoopBreaker {
  readonly #watch = new LoopWatch();
  readonly #ledger: Ledger;
  #loop: Finding | undefined;
  #callsSince = 0;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  findings(): Finding[] {
    return this.#watch.findings();
  }

  /** Takes a settled step and its place in the trajectory. Gives the refusal that must end the run, if any. */
  see(step: Step, index: number, now: number): Refusal | undefined {
    const ledger = this.#ledger;
    const { loops } = ledger.policy;
    if (loops === "off") return undefined;
    if (this.#loop && step.type === "model" && step.outcome !== "refused") this.#callsSince++;
    const found = this.#watch.see(step, index);
    this.#loop ??= found;
    if (!this.#loop || !this.#watch.looping || loops === "flag") return undefined;
    if (loops === "stop" || this.#callsSince >= CALLS_TO_ANSWER)
      return refusal("ends", `loops.${this.#loop.kind}`, `it is in a loop: ${this.#loop.message}`);
    ledger.outcome.note("loop", now);
    return undefined;
  }
}
