import {
  admitModel,
  admitTool,
  allInput,
  allOutput,
  amountOf,
  type Held,
  Hold,
  type Ledger,
  lendable,
  type ModelAdmission,
  type ModelMoment,
  type Nanos,
  type Place,
  type Refusal,
  refusal,
  settleModel,
  type Tokens,
  USD,
  VERIFICATION,
  type Wait,
} from "../../../core/index.ts";
import type { RecordedStep } from "./recording.ts";

/** A step that was let through. */
export interface Booking {
  type: "admit";
  /** A model call that went out with tool use switched off. */
  toolsOff: boolean;
  settle(now: number): void;
}

/** A tool that cost nothing in the recording may have a price in the policy. */
export const recordedCost = (ledger: Pick<Ledger, "policy">, step: RecordedStep): Nanos =>
  step.cost || (step.type === "tool" ? (ledger.policy.tools.get(step.name)?.price ?? 0) : 0);

/** Puts a recorded step to the ledger, as the live agent would. `moment` counts its contenders, so it never gathers. */
export function bookStep(
  ledger: Ledger,
  place: Place,
  step: RecordedStep,
  moment: ModelMoment,
): Booking | Wait | Refusal {
  if (step.call) {
    const admission = admitModel(ledger, place, step.call, moment);
    if (admission.type !== "admit") return admission as Wait | Refusal;
    const settle = (now: number) => settleModel(ledger, place, admission, replyTo(admission, step), now);
    return { type: "admit", toolsOff: admission.final, settle };
  }
  const price = recordedCost(ledger, step);
  const held =
    step.type === "tool"
      ? admitTool(ledger, place, { name: step.name, price, retry: step.attempt > 1 }, moment)
      : lend(ledger, place, price, moment.now);
  if (held.type !== "admit") return held;
  return { type: "admit", toolsOff: false, settle: () => settleInFull(ledger, place, held.hold, step) };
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

/** The recorded reply, priced afresh if the call went to another model or its cap cuts it. */
function replyTo(admission: ModelAdmission, step: RecordedStep) {
  const { call, capped, outputTokens } = admission;
  const cut = capped && allOutput(step.tokens) > outputTokens;
  const switched = call.model !== step.name;
  let tokens: Tokens = step.tokens;
  if (cut) {
    const reasoning = Math.min(tokens.reasoning, outputTokens);
    tokens = { ...tokens, reasoning, output: outputTokens - reasoning };
  }
  // The other model's cache is cold.
  if (switched) tokens = { ...tokens, input: allInput(tokens), cacheRead: 0, cacheWrite: 0 };
  const repriced = cut || switched ? call.price?.cost({ tokens }).total : undefined;
  const cost = switched ? (repriced ?? step.cost) : Math.min(repriced ?? Infinity, step.cost);
  const { toolCalls, durationMs } = step;
  const answered = step.outcome === "ok";
  const margin = call.price?.margin ?? 1;
  // An estimate at a listed price is one of usage, and what the call held stays held.
  const measured = step.basis !== "estimated" || margin > 1;
  const mostOutput = measured || step.held === 0 ? undefined : Infinity;
  return {
    cost,
    tokens,
    mostCost: cost * margin,
    mostOutput,
    answered,
    measured,
    cut,
    toolCalls,
    durationMs,
  };
}
