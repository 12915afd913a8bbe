import {
  admitTool,
  amountOf,
  type Held,
  Hold,
  type Ledger,
  lendable,
  type ModelMoment,
  type Nanos,
  type Place,
  type Refusal,
  refusal,
  USD,
  VERIFICATION,
  type Wait,
} from "../../../core/index.ts";
import type { RecordedStep } from "./recording.ts";

/** A step that was let through. */
export interface Booking {
  type: "admit";
  /** Set if the step is not over when this ends: its input was only counted, or its reply is discarded. */
  again?: "counted" | "insists" | undefined;
  settle(now: number): void;
}

/** A tool that cost nothing in the recording may have a price in the policy. */
export const recordedCost = (ledger: Pick<Ledger, "policy">, step: RecordedStep): Nanos =>
  step.cost || (step.type === "tool" ? (ledger.policy.tools.get(step.name)?.price ?? 0) : 0);

/**
 * Puts a recorded tool call or lease to the ledger, as the live agent would. Any tool call can be refused on its own,
 * as with a framework's hooks. Live, one that is seen only in a model's reply is held back by switching tools off.
 */
export function bookStep(
  ledger: Ledger,
  place: Place,
  step: RecordedStep,
  moment: ModelMoment,
): Booking | Wait | Refusal {
  const price = recordedCost(ledger, step);
  const held =
    step.type === "tool"
      ? admitTool(ledger, place, { name: step.name, price, retry: step.attempt > 1 }, moment)
      : lend(ledger, place, price, moment.now);
  if (held.type !== "admit") return held;
  return { type: "admit", settle: () => settleInFull(ledger, place, held.hold, step) };
}

/** Only the total of a lease was recorded, so it is lent whole or not at all. */
function lend(ledger: Ledger, place: Place, usd: Nanos, now: number): Held | Refusal {
  const accounts = ledger.accountsFor(place);
  if (usd > lendable({ ledger, place, accounts })[USD]) {
    const refused = refusal("blocks", "usd", "a worker spent more than is left to lend");
    ledger.outcome.refused(refused, now);
    return refused;
  }
  const amount = amountOf((each) => (each === USD ? usd : 0));
  return { type: "admit", rungs: [], hold: new Hold(accounts, amount, false) };
}

function settleInFull(ledger: Ledger, place: Place, hold: Hold, step: RecordedStep): void {
  if (place.kind === VERIFICATION && step.outcome === "ok") ledger.verify();
  hold.settle(hold.amount);
}
