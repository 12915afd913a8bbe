import { howToPrice } from "../prices/advice.ts";
import { type Amount, atCap, USD } from "./amount.ts";
import type { Admitted } from "./decide.ts";
import { earliestDeadline, fit } from "./fit.ts";
import { historyOf, type Needs, needsOf } from "./keep-back.ts";
import {
  cheaperCall,
  mustLeaveLoop,
  onLadder,
  type Pressure,
  pressureOn,
  reached,
  refusedByRung,
  rungAgainst,
} from "./ladder.ts";
import type { StepBudget } from "./ledger.ts";
import { fullOutput, type ModelCall, movedTo } from "./model-call.ts";
import { chooseCap, type Gather, generousOutput, type ModelMoment, pinsLimit } from "./output-cap.ts";
import { capWithThinking, planThinking, type Thinking } from "./plan-thinking.ts";
import { overCeiling, pastDeadline, type Refusal, refusal, type Wait } from "./refusal.ts";
import type { Rung } from "./rungs.ts";
import { planToolUse, type ToolUsePlan } from "./tool-use.ts";
import { holdForUnseen } from "./unseen-input.ts";

/** How to send an admitted model call. */
export interface ModelPlan extends Admitted, ToolUsePlan {
  /** The call itself, or the same call on another model. */
  call: ModelCall;
  amount: Amount;
  /** False if unseen input could take it past that amount. */
  covered: boolean;
  /** The output tokens held for, per choice. */
  outputTokens: number;
  /** Whether that must be written into the request as its cap. */
  capped: boolean;
  /** Set if that cap lowers a thinking budget that the prompt cache depends on. */
  thinkingCap: number | undefined;
  /** What the final answer after it needs. */
  kept: Readonly<Amount> | undefined;
}

/** A loop is asked for its answer when the time left is this many times its slowest call. */
const CALLS_TO_ANSWER = 2.5;

export const underUsdCeiling = ({ accounts }: Pick<StepBudget, "accounts">): boolean =>
  accounts.some((account) => account.limit[USD] !== Infinity);

/**
 * Works out how a model call can be sent, and changes nothing.
 *
 * @param ladder False for the plan that a run in shadow mode follows, which no rung changes.
 */
export function planModel(
  budget: StepBudget,
  written: ModelCall,
  moment: ModelMoment,
  ladder: boolean,
  mustAnswer = false,
): ModelPlan | Wait | Gather | Refusal {
  const { ledger, place } = budget;
  const { policy } = ledger;
  const history = historyOf(ledger, written);
  const { now, mayWait } = moment;

  const timed = earliestDeadline(budget.accounts);
  if (timed && history.fastestMs >= timed.timeLeft(now)) return pastDeadline(timed, now, history.fastestMs);
  const pressure = ladder ? pressureOn(ledger, now) : undefined;
  const skipped = pressure && rungAgainst(ledger, place, pressure);
  if (skipped) return refusedByRung(skipped, pressure);

  const kindModel = ladder ? policy.kindModels.get(place.kind) : undefined;
  const ofKind = (kindModel !== undefined && movedTo(written, kindModel)) || written;
  const unknown = ofKind.price ? ofKind.extra?.models.find(({ price }) => !price) : ofKind;
  if (unknown && underUsdCeiling(budget)) return unpriced(unknown.model);

  const climbing = pressure && onLadder(ledger, place) ? pressure : undefined;
  const chosen = chooseModel(budget, ofKind, climbing);
  const thinking = planThinking(budget, chosen.call, chosen.needs);
  const { call, needs } = thinking;
  const { worst, enough, last } = needs;
  const kept = roomToLeave(budget, thinking, moment);
  const cap = chooseCap(budget, call, worst, { kept, waitsFor: thinking.steadyCap }, moment);
  if (typeof cap !== "number") return cap;
  if (place.optional && cap < enough) {
    const { account, dimension } = fit(budget, worst, { kept });
    if (account) return overCeiling(account, dimension, atCap(worst, enough)[dimension], "skips");
  }
  const { outputTokens, thinkingCap } = capWithThinking(thinking, cap);
  const held = call.unseenInput
    ? holdForUnseen(budget, call, outputTokens, { kept, mayWait })
    : { type: "hold" as const, amount: atCap(worst, outputTokens), covered: true };
  if (held.type !== "hold") return held;

  const outOfTime =
    timed !== undefined && policy.keepBack && CALLS_TO_ANSWER * history.slowestMs >= timed.timeLeft(now);
  const looping = climbing !== undefined && mustLeaveLoop(ledger);
  const answers =
    looping ||
    (policy.ladder.finalAnswer !== Infinity && (last || outOfTime || mustAnswer)) ||
    (climbing !== undefined && reached(ledger, "final_answer", climbing));
  // With no time for a second request, the first has to do.
  const sent = outOfTime || mustAnswer || looping ? { ...call, insists: true } : call;
  const tools = planToolUse(budget, sent, { needs, outputTokens, now, pressure, mustAnswer: answers });
  const rungs: Rung[] = [];
  if (tools.dropTools.length > 0) rungs.push("drop_tools");
  if (chosen.call !== ofKind) rungs.push("cheaper_model");
  if (tools.final) rungs.push("final_answer");

  const { amount, covered } = held;
  const capped = outputTokens < fullOutput(call) || pinsLimit(budget, call, worst, moment);
  return {
    type: "admit",
    rungs,
    call,
    amount,
    covered,
    outputTokens,
    capped,
    thinkingCap,
    kept: needs.answer,
    ...tools,
  };
}

/** What the call's cap must leave unused. */
function roomToLeave(
  budget: StepBudget,
  { call, needs, usesKept }: Thinking,
  { contenders = 1 }: ModelMoment,
) {
  const { worst, kept, answer, last } = needs;
  if (budget.place.optional) return answer;
  if (last || usesKept) return undefined;
  // A lone call without tools may be the answer itself, so it is not cut short to keep room for another.
  const mayBeAnswer = call.tools.length === 0 && contenders === 1 && !budget.place.branch;
  return mayBeAnswer && fit(budget, worst, { kept, settled: true }).tokens < generousOutput(call)
    ? undefined
    : kept;
}

function chooseModel(
  budget: StepBudget,
  call: ModelCall,
  pressure: Pressure | undefined,
): { call: ModelCall; needs: Needs } {
  const { ledger } = budget;
  const needs = needsOf(budget, call);
  // Large steps can reach their last before the rung's threshold, and the cheaper model comes first.
  const early = needs.last && ledger.policy.ladder.cheaperModel !== Infinity;
  const cheaper =
    pressure && (early || reached(ledger, "cheaper_model", pressure)) && cheaperCall(ledger, call);
  return cheaper ? { call: cheaper, needs: needsOf(budget, cheaper) } : { call, needs };
}

const unpriced = (model: string): Refusal =>
  refusal(
    "blocks",
    "unpriced",
    `the model has no known price, so it cannot be held to a USD ceiling. ${howToPrice(model)}`,
  );
