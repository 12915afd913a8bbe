import type { Nanos } from "../money.ts";
import type { Account } from "./account.ts";
import { planAmount, planTool, type ToolUse, toolUseAmount } from "./admit-tool.ts";
import { type Amount, atCap, USD } from "./amount.ts";
import { binding } from "./decide.ts";
import { Hold } from "./hold.ts";
import { pressureOn } from "./ladder.ts";
import { type Ledger, type Place, SYNTHESIS, VERIFICATION } from "./ledger.ts";
import { fullOutput, likelyCost, type ModelCall, worstCase } from "./model-call.ts";
import { planModel } from "./plan-model.ts";

/** One step that a run might take. */
export type Action = { kind: string } & (
  | { tool: ToolUse }
  | { model: ModelCall; latencyMs: number | undefined }
);

export interface Quote {
  /** What it will probably cost; `Infinity` if a model has no price. */
  cost: Nanos;
  /** What would be held for it. */
  worst: Nanos;
  /** Undefined when no latency is declared or has been observed. */
  ms: number | undefined;
  /** The ceiling or the rung that leaves no room for it, whole. */
  refusedBy: string | undefined;
}

/** Kinds that may use the room kept back, since they are what it is kept for. */
const ANSWERS = [VERIFICATION, SYNTHESIS];

/** Prices actions taken one after another, by asking admission about each. Changes nothing. */
export function quoteActions(ledger: Ledger, actions: readonly Action[], now: number): Quote {
  const quote: Quote = { cost: 0, worst: 0, ms: undefined, refusedBy: ledger.ended?.ceiling };
  const round = {};
  const holds: Hold[] = [];
  for (const action of actions) {
    const place = { kind: action.kind, round, optional: !ANSWERS.includes(action.kind) };
    const accounts = ledger.accountsFor(place, "tool" in action ? action.tool.name : undefined);
    const part = quoteOne(ledger, place, binding(accounts), action, now + (quote.ms ?? 0));
    quote.cost += part.cost;
    quote.worst += part.cost === Infinity ? Infinity : part.amount[USD];
    if (part.ms !== undefined) quote.ms = (quote.ms ?? 0) + part.ms;
    quote.refusedBy ??= part.refusedBy;
    holds.push(new Hold(accounts, part.amount, false));
  }
  for (const hold of holds) hold.release();
  return quote;
}

function quoteOne(
  ledger: Ledger,
  place: Place,
  accounts: readonly Account[],
  action: Action,
  now: number,
): Omit<Quote, "worst"> & { amount: Amount } {
  const budget = { ledger, place, accounts };
  const moment = { now, mayWait: true, contenders: 1 };
  if ("tool" in action) {
    const { tool } = action;
    const plan = planTool(budget, tool, moment, ledger.enforced ? pressureOn(ledger, now) : undefined);
    const amount = toolUseAmount(ledger, tool);
    const ms = ledger.policy.tools.get(tool.name)?.latencyMs ?? tool.latencyMs;
    return { cost: amount[USD], amount, ms, refusedBy: plan.type === "refuse" ? plan.ceiling : undefined };
  }
  const ms = action.latencyMs;
  const plan = planModel(budget, action.model, moment, ledger.enforced);
  const call = plan.type === "admit" ? plan.call : action.model;
  const late = (ms ?? 0) >= (ledger.deadlineFor(place.kind)?.timeLeft(now) ?? Infinity);
  const cut = plan.type === "admit" && plan.capped;
  return {
    cost: likelyCost(call, fullOutput(call)),
    amount: atCap(worstCase(call), fullOutput(call)),
    ms,
    refusedBy: plan.type === "refuse" ? plan.ceiling : late ? "wallClock" : cut ? "output_cut" : undefined,
  };
}

/** Time is left for the next pass to be this much slower than the last. */
const SLOWER = 1.5;

/** Whether optional work that uses this much would leave the run its final answer and its deadline. */
export function hasRoomToSpare(
  ledger: Ledger,
  kind: string,
  amount: Amount,
  ms: number,
  now: number,
): boolean {
  if (ledger.ended) return false;
  const place = { kind, round: {}, optional: true };
  const budget = { ledger, place, accounts: binding(ledger.accountsFor(place)) };
  const neededMs = (ms + (ledger.policy.keepBack ? ledger.history.slowestMs : 0)) * SLOWER;
  return planAmount(budget, amount, ledger.kept, neededMs, { now, mayWait: true }).type !== "refuse";
}
