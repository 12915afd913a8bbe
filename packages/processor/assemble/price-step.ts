import { billedPrice, chargeReply, type PriceBook, type Step } from "../../core/index.ts";

type ModelStep = Pick<Step, "type" | "outcome" | "name" | "provider" | "tokens" | "priceFacts">;

/** These state what they charged. On any other provider's span, a cost is the instrumentation's own arithmetic. */
const GATEWAY = /^(openrouter|vercel|gateway|litellm)/i;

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
  const { name: model, provider = "", tokens, priceFacts: facts = {} } = step;
  const { requestModel = "", details, serviceTier, regional } = facts;
  const reported = facts.stated ? undefined : facts.reportedCost;
  if (facts.tokens !== "unknown") {
    const reportedCost = GATEWAY.test(provider) ? reported : undefined;
    const { cost, basis, match } = chargeReply(prices, {
      provider,
      at,
      requestModel,
      model,
      usage: { tokens, details, serviceTier, regional },
      estimated: facts.tokens === "estimated" && reportedCost === undefined,
      reportedCost,
    });
    // A family's price is a guess, and a figure on the span is a better one.
    const known = basis !== "unpriced" && !(match === "family" && reported);
    if (known) return { cost, basis: match === "loose" && basis === "measured" ? "loose" : basis };
  }
  return reported ? { cost: reported, basis: "measured" } : undefined;
}

export const findPrice = ({ name, provider = "", priceFacts }: ModelStep, prices: PriceBook, at: number) =>
  billedPrice(prices, { provider, at, requestModel: priceFacts?.requestModel ?? "" }, name);
