import { allTokens, type ClassPolicy } from "../../../core/index.ts";
import type { Recording } from "../replay/recording.ts";
import { type Replay, replayRun } from "../replay/replay-run.ts";

/** The ceilings that can be suggested. */
export type CeilingName = "usd" | "tokens" | "toolCalls";

/** A ceiling that is being tried, and the policy that has it. */
export interface Trial {
  limit: number;
  policy: ClassPolicy;
}

export const trialOf = (policy: ClassPolicy, name: CeilingName, limit: number): Trial => ({
  limit,
  policy: { ...policy, ceilings: { ...policy.ceilings, [name]: limit } },
});

/** Rounds up to three significant digits and to a whole unit. */
export function roundUp(limit: number): number {
  const unit = 10 ** Math.max(0, Math.floor(Math.log10(limit)) - 2);
  return Math.ceil(limit / unit) * unit;
}

/**
 * What is known of the lowest ceiling that leaves one run as it is without one. That is above what the run
 * spent, by its holds, the room kept back and the ladder, so it is found by asking the ledger.
 */
export class Need {
  readonly recording: Recording;
  /** Its replay without the ceiling. */
  readonly free: Replay;
  /** The highest ceiling known to change the run, and the lowest known not to. */
  tooLow: number;
  enough = Infinity;

  constructor(recording: Recording, name: CeilingName, { policy }: Trial) {
    const { tokens, toolCalls } = recording.run;
    this.recording = recording;
    this.free = replayRun(recording, policy);
    this.tooLow = Math.max(0, { usd: this.free.cost, tokens: allTokens(tokens), toolCalls }[name] - 1);
  }

  /** It replays the run only if earlier trials leave the answer open. */
  isMetBy({ limit, policy }: Trial): boolean {
    if (limit > this.tooLow && limit < this.enough) {
      if (this.isUnchangedIn(replayRun(this.recording, policy))) this.enough = limit;
      else this.tooLow = limit;
    }
    return limit >= this.enough;
  }

  isUnchangedIn({ stepsSent, cost, status, reasons }: Replay): boolean {
    const { free } = this;
    return (
      stepsSent === free.stepsSent &&
      cost === free.cost &&
      status === free.status &&
      reasons.length === free.reasons.length
    );
  }
}

const MOST_DOUBLINGS = 40;
/** With many runs, a tenth of them give a first guess. A trial on each side of it then saves most of the bisection. */
const PILOT = { fewestNeeds: 100, every: 10, around: [0.95, 1.05] };

/** The lowest round ceiling that meets `count` of the needs. Only the needs that are near it are narrowed down. */
export function leastCeiling(needs: Need[], count: number, trialAt: (limit: number) => Trial): number {
  const meets = (limit: number) => {
    const trial = trialAt(limit);
    return needs.reduce((met, need) => met + Number(need.isMetBy(trial)), 0) >= count;
  };
  if (needs.length >= PILOT.fewestNeeds) {
    const some = needs.filter((_, at) => at % PILOT.every === 0);
    const guess = leastCeiling(some, Math.ceil(count / PILOT.every), trialAt);
    for (const factor of PILOT.around) meets(roundUp(guess * factor));
  }
  const ranked = (bound: "tooLow" | "enough") =>
    Float64Array.from(needs, (need) => need[bound]).sort()[count - 1] as number;
  let tooLow = ranked("tooLow");
  let enough = Math.min(ranked("enough"), roundUp(2 * tooLow + 1));
  for (let doublings = 0; !meets(enough) && doublings < MOST_DOUBLINGS; doublings++) {
    [tooLow, enough] = [enough, roundUp(enough * 2)];
  }
  for (;;) {
    const middle = [(tooLow + enough) / 2, tooLow + 1].map(roundUp).find((limit) => limit < enough);
    if (middle === undefined) return enough;
    if (meets(middle)) enough = middle;
    else tooLow = middle;
  }
}
