import type { ModelPrice, PriceBook, Step } from "../../core/index.ts";

type ModelStep = Pick<Step, "type" | "outcome" | "name" | "provider" | "tokens" | "priceFacts">;

/**
 * What a model call cost at the prices of `at`, in epoch milliseconds. Undefined when these prices say nothing
 * of the step, whose figure then stands.
 */
export function priceStep(
  step: ModelStep,
  prices: PriceBook,
  at: number,
): Pick<Step, "cost" | "basis"> | undefined {
  if (step.type !== "model" || step.outcome === "refused") return undefined;
  const { tokens, priceFacts: facts = {} } = step;
  const price = facts.tokens === "unknown" ? undefined : findPrice(step, prices, at);
  if (!price) {
    return facts.reportedCost && !facts.stated ? { cost: facts.reportedCost, basis: "measured" } : undefined;
  }
  const { details, serviceTier, regional } = facts;
  const cost = price.cost({ tokens, details, serviceTier, regional }).total;
  if (facts.tokens === "estimated") return { cost, basis: "estimated" };
  return { cost, basis: price.match === "loose" ? "loose" : "measured" };
}

export function findPrice(step: ModelStep, prices: PriceBook, at: number): ModelPrice | undefined {
  const { name, provider = "", priceFacts } = step;
  const answered = prices.find({ model: name, provider, at });
  if (!priceFacts?.requestModel || (answered && answered.match !== "loose")) return answered;
  // A gateway or a deployment may answer under a name that only resembles a model's.
  const asked = prices.find({ model: priceFacts.requestModel, provider, at });
  return asked && (!answered || asked.match !== "loose") ? asked : answered;
}
