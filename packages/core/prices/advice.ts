import type { ModelPrice } from "./model-price.ts";

/** What to add to the policy for a model that the catalogue does not list. `like` gives the example its rates. */
export function howToPrice(model: string, like?: ModelPrice): string {
  const tokens = { input: 1000, cacheRead: 1000, cacheWrite: 1000, output: 1000, reasoning: 0 };
  const cost = like?.cost({ tokens });
  const rates = cost
    ? (["input", "output", "cacheRead", "cacheWrite"] as const).map((name) => `${name}: ${cost[name] / 1e6}`)
    : ["input: 3", "output: 15"];
  return (
    "Add its price in USD per million tokens to the policy, as in: " +
    `models: { ${JSON.stringify(model)}: { ${rates.join(", ")} } }`
  );
}

/** Says that a model has its family's price, and how to give it its own. */
export const familyPriceNotice = (model: string, price: ModelPrice): string =>
  `${model} is not in the price catalogue. It is charged as ${price.model}, as an estimate, and counts ` +
  `twice that against ceilings. ${howToPrice(model, price)}`;
