import { addTokens, allTokens, noTokens, REFLECTION, type Step } from "../../core/index.ts";
import type { RunTotals } from "../dialects/index.ts";

export const noTotals = (): RunTotals => ({
  cost: 0,
  estimatedCost: 0,
  unpricedCalls: 0,
  unpricedTokens: 0,
  tokens: noTokens(),
  modelCalls: 0,
  toolCalls: 0,
  retries: 0,
  reflections: 0,
  refusals: 0,
});

export function addStep(totals: RunTotals, step: Step): void {
  if (step.outcome === "refused") {
    totals.refusals++;
    return;
  }
  totals.cost += step.cost;
  if (step.basis === "estimated") totals.estimatedCost += step.cost;
  if (step.basis === "unpriced") {
    totals.unpricedCalls++;
    totals.unpricedTokens += allTokens(step.tokens);
  }
  if (step.attempt > 1) totals.retries++;
  if (step.kind === REFLECTION) totals.reflections++;
  if (step.type === "tool") totals.toolCalls++;
  if (step.type !== "model") return;
  addTokens(totals.tokens, step.tokens);
  totals.modelCalls++;
}

/** Sets each figure of `into` from itself and the same figure of `other`. */
export function combine(into: RunTotals, other: RunTotals, pick: (a: number, b: number) => number): void {
  into.cost = pick(into.cost, other.cost);
  into.estimatedCost = pick(into.estimatedCost, other.estimatedCost);
  into.unpricedCalls = pick(into.unpricedCalls, other.unpricedCalls);
  into.unpricedTokens = pick(into.unpricedTokens, other.unpricedTokens);
  into.modelCalls = pick(into.modelCalls, other.modelCalls);
  into.toolCalls = pick(into.toolCalls, other.toolCalls);
  into.retries = pick(into.retries, other.retries);
  into.reflections = pick(into.reflections, other.reflections);
  into.refusals = pick(into.refusals, other.refusals);
  const { tokens } = into;
  tokens.input = pick(tokens.input, other.tokens.input);
  tokens.cacheRead = pick(tokens.cacheRead, other.tokens.cacheRead);
  tokens.cacheWrite = pick(tokens.cacheWrite, other.tokens.cacheWrite);
  tokens.output = pick(tokens.output, other.tokens.output);
  tokens.reasoning = pick(tokens.reasoning, other.tokens.reasoning);
}
