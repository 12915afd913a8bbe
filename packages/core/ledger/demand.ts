import { type Amount, amountOf, atCap } from "./amount.ts";
import { needsOf } from "./keep-back.ts";
import { GENERATION, type Ledger } from "./ledger.ts";
import { fullOutput, type ModelCall } from "./model-call.ts";
import { generousOutput, sharedOutput } from "./output-cap.ts";
import { worstWithUnseen } from "./unseen-input.ts";

/** What a pool that is drawn in chunks should have at hand before a step is put to admission. */
export interface Demand {
  /** Enough for the step to be neither cut nor its run's last. */
  need: Readonly<Amount>;
  /** What it needs in place of that when nobody else wants the money. */
  needAlone?: Readonly<Amount>;
  /** Enough for it to go out as written. */
  want: Readonly<Amount>;
}

export function demandOf(ledger: Ledger, call: ModelCall): Demand {
  const { worst, enough, kept } = needsOf({ ledger, place: { kind: GENERATION }, accounts: [] }, call);
  const withKept = (held: Amount) => amountOf((each) => held[each] + (kept?.[each] ?? 0));
  const needed = Math.max(sharedOutput(call), enough);
  return {
    need: withKept(atCap(worst, needed)),
    needAlone: withKept(atCap(worst, Math.max(needed, generousOutput(call)))),
    want: withKept(atCap(worstWithUnseen(call), fullOutput(call))),
  };
}
