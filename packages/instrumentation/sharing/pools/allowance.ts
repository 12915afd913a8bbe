/** A process draws ahead for this many steps, if that is a small enough share of what is free. */
const STEPS_AHEAD = 64;
/** What is drawn ahead is lost if the process is killed, so it stays within these shares of what is free. */
const SHARE = { manySteps: 1 / 512, fanOut: 1 / 256, nextStep: 1 / 32, worstCase: 1 / 16 };

/** How much to draw ahead of the steps, so that they seldom wait and a kill costs little. */
export class AllowanceSize {
  #worstCase = 0;
  #usualCost: number | undefined;
  #spent = 0;

  /** Is told of each step: what it would hold as written, and what the account has spent so far. */
  observe(worstCase: number, spent: number): void {
    const cost = spent - this.#spent;
    this.#worstCase = worstCase;
    this.#spent = spent;
    if (cost > 0) this.#usualCost = (cost + (this.#usualCost ?? cost)) / 2;
  }

  /** What steps really cost. Before any has settled, it is a guess on the high side. */
  get usualCost(): number {
    return this.#usualCost ?? this.#worstCase;
  }

  /** What to draw on top of a step's worst case: what the steps after it will probably spend. */
  spare(free: number): number {
    const many = Math.min(this.usualCost * STEPS_AHEAD, free * SHARE.manySteps);
    return Math.ceil(Math.max(many, Math.min(this.usualCost * 1.25, free * SHARE.nextStep)));
  }

  /** The most to keep between steps. Calls in flight lower it, since most of what they hold will come back. */
  mostToKeep(free: number, inFlight: number): number {
    const forStep = this.#worstCase <= free * SHARE.worstCase ? Math.max(0, this.#worstCase - inFlight) : 0;
    return Math.ceil(Math.max(forStep + this.spare(free), free * SHARE.fanOut));
  }
}
