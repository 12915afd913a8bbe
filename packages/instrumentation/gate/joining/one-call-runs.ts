import type { Conversation } from "../../run/conversation.ts";
import type { Run } from "../../run/run.ts";

/** Advice is due when this many conversations, and four in five of all, have had one call and no more. */
const TOO_MANY = 20;
const SHARE = 0.8;

const hasCeilings = ({ ledger: { account } }: Run): boolean =>
  account.limited.length > 0 || account.deadline !== Infinity;

/** Notices a process whose ceilings bound next to nothing, because each of its calls is a run of its own. */
export class OneCallRuns {
  #opened = 0;
  /** Those whose first call is answered and asked for no tool, and that nothing has continued. */
  readonly #alone = new WeakSet<Conversation>();
  #aloneCount = 0;

  /** @param isAgent False in `runledger gate`, whose callers have other ways to name a run. */
  opened(run: Run, isAgent: boolean): void {
    if (this.#aloneCount >= Math.max(TOO_MANY, SHARE * this.#opened) && hasCeilings(run)) {
      run.services.warnings.once(
        "one-call runs",
        `${this.#aloneCount} model calls have each been a run of their own, with a whole budget, since none carries an earlier reply. ` +
          (isAgent
            ? "If they are one job, wrap it in withRun, or put `boundary: process` in the policy."
            : "If they are one job, send the same x-runledger-run header with each."),
      );
    }
    this.#opened++;
  }

  answered(conversation: Conversation): void {
    if (!this.#alone.has(conversation)) this.#aloneCount++;
    this.#alone.add(conversation);
  }

  continued(conversation: Conversation): void {
    if (this.#alone.delete(conversation)) this.#aloneCount--;
  }
}
