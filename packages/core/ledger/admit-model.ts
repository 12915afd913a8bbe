import type { Nanos } from "../money.ts";
import { allInput, allOutput, type Tokens } from "../usage.ts";
import { type Amount, type Dimension, modelAmount, USD } from "./amount.ts";
import { type Admitted, decide } from "./decide.ts";
import { earliestDeadline, fit, type Standing } from "./fit.ts";
import { Hold } from "./hold.ts";
import { answerTokens, paceOf, roomToKeep } from "./keep-back.ts";
import {
  cheaperCall,
  onLadder,
  pressureOn,
  type Rung,
  reached,
  refusedByRung,
  rungAgainst,
} from "./ladder.ts";
import { type Ledger, type Place, SYNTHESIS, VERIFICATION } from "./ledger.ts";
import { atCap, fullOutput, type ModelCall, worstCase } from "./model-call.ts";
import { reviewTools } from "./offered-tools.ts";
import { chooseCap, comfortableOutput, type Gather, type ModelMoment, pinsLimit } from "./output-cap.ts";
import { overCeiling, pastDeadline, type Refusal, refusal, type Wait } from "./refusal.ts";

/** The kind of a model call that nothing else names. */
export const GENERATION = "generation";

/** How to send an admitted model call. */
export interface ModelPlan extends Admitted {
  /** The call itself, or the same call on another model. */
  call: ModelCall;
  amount: Amount;
  /** The output tokens held for, per choice. */
  outputTokens: number;
  /** Whether that must be written into the request as its cap. */
  capped: boolean;
  toolsOff: boolean;
  oneTool: boolean;
  dropTools: readonly string[];
  /** The prompt cache is worth more than dropping those tools. */
  keepCache: boolean;
  kept: Readonly<Amount> | undefined;
}

export interface ModelAdmission extends ModelPlan {
  /** The kind that it is charged to. */
  kind: string;
  hold: Hold;
}

export type ModelDecision = ModelAdmission | Wait | Gather | Refusal;

/** Holds a model call's worst case, changing the call as far as the policy and what is left require. */
export function admitModel(
  ledger: Ledger,
  given: Place,
  call: ModelCall,
  moment: ModelMoment,
): ModelDecision {
  const mustAnswer = outgrewRound(ledger, given, call);
  const place = mustAnswer ? { ...given, kind: SYNTHESIS } : given;
  const accounts = ledger.accountsFor(place);
  const plan = decide({ ledger, place, accounts }, moment.now, (standing, ladder) => {
    // What shadow mode only records cannot wait to count its contenders.
    const when = ladder && !ledger.enforced ? { ...moment, contenders: 1 } : moment;
    return planModel(standing, call, when, ladder, mustAnswer);
  });
  if (plan.type !== "admit") return plan;
  if (!place.branch && place.kind !== VERIFICATION) ledger.kept = plan.kept;
  ledger.answeredAfterDecay ||= mustAnswer;
  return Object.assign(plan, { kind: place.kind, hold: new Hold(accounts, plan.amount, true) });
}

/**
 * Whether a tool loop's next call is too large for its round of a decaying kind. It then becomes the
 * synthesis that decay keeps money for, once in a run, so that the loop ends in an answer.
 */
function outgrewRound(ledger: Ledger, place: Place, call: ModelCall): boolean {
  const { policy } = ledger;
  if (!policy.decay.has(place.kind) || call.tools.length === 0 || place.branch || place.optional)
    return false;
  if (!ledger.enforced || ledger.answeredAfterDecay || policy.ladder.finalAnswer === Infinity) return false;
  const standing = {
    ledger,
    place,
    accounts: ledger.accountsFor(place).filter((account) => account.isRound),
  };
  const { worst, enough } = needsOf(standing, call);
  return fit(standing, worst, { settled: true }).tokens < enough;
}

/** What a pool that is drawn in chunks should have at hand before a step is put to admission. */
export interface Demand {
  /** Enough for the step to be neither cut nor its run's last. */
  need: Readonly<Amount>;
  /** Enough for it to go out as written. */
  want: Readonly<Amount>;
}

export function demandOf(ledger: Ledger, call: ModelCall): Demand {
  const worst = worstCase(call);
  const answer = answerTokens({ ledger, place: { kind: GENERATION }, accounts: [] }, call, worst);
  const kept = roomToKeep(ledger, call, answer);
  const at = (cap: number) => atCap(worst, cap).map((held, each) => held + kept[each as Dimension]) as Amount;
  return {
    need: at(Math.max(comfortableOutput(call), answer)),
    want: at(fullOutput(call)),
  };
}

export interface ModelResult {
  cost: Nanos;
  tokens: Tokens;
  /** The reply came whole. */
  answered: boolean;
  /** The tokens are the provider's count, so they say what this run's calls are like. */
  measured: boolean;
  /** The output cap ended the reply. */
  cut: boolean;
  toolCalls: number;
  durationMs: number;
}

export function settleModel(
  ledger: Ledger,
  place: Place,
  admission: ModelAdmission,
  result: ModelResult,
  now: number,
): void {
  const { cost, tokens, toolCalls, durationMs } = result;
  if (result.answered && result.measured) {
    const seen = { inputTokens: allInput(tokens), outputTokens: allOutput(tokens), toolCalls, durationMs };
    ledger.pace.see(seen);
    admission.call.pace?.see(seen);
  }
  if (result.answered) {
    ledger.answered();
    if (place.kind === VERIFICATION) ledger.verify();
  }
  if (result.cut && admission.outputTokens < fullOutput(admission.call)) ledger.note("output_cut", now);
  if (cost > admission.amount[USD] && underUsdCeiling(admission.hold)) ledger.note("overrun", now);
  admission.hold.settle(modelAmount(cost, tokens, admission.call.retry ? 1 : 0));
}

const underUsdCeiling = ({ accounts }: Pick<Standing, "accounts">): boolean =>
  accounts.some((account) => account.limit[USD] !== Infinity);

export function planModel(
  standing: Standing,
  written: ModelCall,
  moment: ModelMoment,
  ladder: boolean,
  mustAnswer = false,
): ModelPlan | Wait | Gather | Refusal {
  const { ledger, place } = standing;
  const { policy } = ledger;
  const pace = paceOf(ledger, written);
  const { now } = moment;
  const rungs: Rung[] = [];

  const timed = earliestDeadline(standing.accounts);
  if (timed && now + pace.fastestMs >= timed.deadline) return pastDeadline(timed, now, pace.fastestMs);

  const pressure = ladder ? pressureOn(ledger, now) : undefined;
  const skipped = pressure && rungAgainst(ledger, place, pressure);
  if (skipped) return refusedByRung(skipped, pressure);
  const climbs = pressure !== undefined && onLadder(ledger, place);

  const kindModel = ladder ? policy.kindModels.get(place.kind) : undefined;
  let call = (kindModel !== undefined && kindModel !== written.model && written.on?.(kindModel)) || written;
  const unknown = call.price ? call.extra?.models.find(({ price }) => !price) : call;
  if (unknown && underUsdCeiling(standing)) return unpriced(unknown.model);

  let needs = needsOf(standing, call);
  // Large steps can reach their last before the rung's threshold, and the cheaper model comes first.
  const early = needs.last && policy.ladder.cheaperModel !== Infinity;
  const cheaper =
    climbs && (early || reached(ledger, "cheaper_model", pressure)) && cheaperCall(ledger, call);
  if (cheaper) {
    call = cheaper;
    needs = needsOf(standing, call);
    rungs.push("cheaper_model");
  }
  const { worst, kept, enough, last } = needs;
  const outputTokens = chooseCap(standing, call, worst, last && !place.optional ? undefined : kept, moment);
  if (typeof outputTokens !== "number") return outputTokens;
  if (place.optional && outputTokens < enough) {
    const { account, dimension } = fit(standing, worst, { kept });
    if (account) return overCeiling(account, dimension, atCap(worst, enough)[dimension], "skips");
  }

  let toolsOff = false;
  let oneTool = false;
  let dropTools: readonly string[] = [];
  let keepCache = call.cachedTokens > 0;
  if (call.tools.length > 0) {
    const around = place.kind === GENERATION ? undefined : place.kind;
    const spokenFor = atCap(worst, Math.min(enough, outputTokens))[USD] + (kept?.[USD] ?? 0);
    const offer = reviewTools(standing, call.tools, { around, now, pressure, spokenFor });
    const outOfTime = timed !== undefined && policy.keepBack && now + 2.5 * pace.slowestMs >= timed.deadline;
    const asked = policy.ladder.finalAnswer !== Infinity && (last || outOfTime || mustAnswer);
    toolsOff =
      asked ||
      offer.dropped.length === call.tools.length ||
      (climbs && reached(ledger, "final_answer", pressure));
    if (!toolsOff) dropTools = offer.dropped;
    keepCache &&= !offer.pastCeiling;
    oneTool = !toolsOff && offer.callsLeft < pace.widest;
    if (toolsOff) rungs.push("final_answer");
    else if (dropTools.length > 0) rungs.unshift("drop_tools");
  }

  const amount = atCap(worst, outputTokens);
  const capped = outputTokens < fullOutput(call) || pinsLimit(standing, call, worst, moment);
  return {
    type: "admit",
    rungs,
    call,
    amount,
    outputTokens,
    capped,
    toolsOff,
    oneTool,
    dropTools,
    keepCache,
    kept,
  };
}

/** What a call needs, what it should leave, and whether it fits only by using that room. */
function needsOf(standing: Standing, call: ModelCall) {
  const { ledger } = standing;
  const worst = worstCase(call);
  const answer = answerTokens(standing, call, worst);
  const kept = ledger.policy.keepBack ? roomToKeep(ledger, call, answer) : undefined;
  // A call without tools may be the answer itself, so it is not cut short to keep room for another.
  const wanted = call.tools.length === 0 ? comfortableOutput(call) : 0;
  const enough = Math.max(wanted, answer);
  const last = kept !== undefined && fit(standing, worst, { kept, settled: true }).tokens < enough;
  return { worst, kept, enough, last };
}

const unpriced = (model: string): Refusal =>
  refusal(
    "blocks",
    "usd",
    "the model has no known price, so it cannot be held to a USD ceiling. Add its price in USD per " +
      `million tokens to the policy, as in: models: { ${JSON.stringify(model)}: { input: 3, output: 15 } }`,
  );
