import type { Run } from "./run.ts";

/** A loop that has taken no step for this long was left unfinished, as a stream that nobody reads is. */
export const ABANDONED_MS = 15 * 60_000;

/** The work that a run has under way between its steps, which keeps it open. */
export class Activity {
  readonly #run: Run;
  readonly #underWay = new Set<{ patienceMs: number }>();

  constructor(run: Run) {
    this.#run = run;
  }

  /** How long the run may be quiet before its work counts as abandoned; 0 if it has none. */
  get patienceMs(): number {
    if (this.#run.ledger.account.inFlight.some((amount) => amount > 0)) return ABANDONED_MS;
    let longest = 0;
    for (const work of this.#underWay) longest = Math.max(longest, work.patienceMs);
    return longest;
  }

  /** The time since the run's latest step ended. */
  get quietMs(): number {
    const run = this.#run;
    const last = run.trajectory.steps.at(-1);
    return (
      run.now() - (last ? run.root.ledger.startedAt + last.startMs + last.durationMs : run.ledger.startedAt)
    );
  }

  /** Notes work that should keep the run open, while no step is taken, for this long. Returns its end. */
  begin(patienceMs = ABANDONED_MS): () => void {
    const work = { patienceMs };
    this.#underWay.add(work);
    return () => this.#underWay.delete(work);
  }
}
