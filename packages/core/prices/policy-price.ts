import type { PriceAt } from "./listed-price.ts";
import type { ModelPrice } from "./model-price.ts";
import { compileRates, costAt } from "./rates.ts";
import { dearestRates, timesRates, worstAt } from "./worst-rates.ts";

/** A model as the policy describes it, in US dollars per million tokens. */
export interface ModelOverride {
  input?: number | undefined;
  output?: number | undefined;
  cacheRead?: number | undefined;
  cacheWrite?: number | undefined;
  cacheWrite1h?: number | undefined;
  reasoning?: number | undefined;
  /** The models that a gateway's alias can stand for. */
  as?: readonly string[] | undefined;
  maxOutputTokens?: number | undefined;
}

export function overriddenPrice(
  model: string,
  override: ModelOverride,
  contextWindow: number | undefined,
): PriceAt {
  const rates = compileRates({
    input_mtok: override.input,
    output_mtok: override.output,
    cache_read_mtok: override.cacheRead,
    cache_write_mtok: override.cacheWrite,
    cache_write_1h_mtok: override.cacheWrite1h ?? override.cacheWrite ?? override.input,
    output_reasoning_mtok: override.reasoning,
  });
  const price: ModelPrice = {
    model,
    provider: "",
    match: "override",
    margin: 1,
    maxOutputTokens: override.maxOutputTokens,
    contextWindow,
    cost: (usage) => costAt(rates, usage),
    worstRates: (inputTokens, exposure) => worstAt(rates, inputTokens, exposure, true),
  };
  return () => price;
}

/** The largest of the targets' limits, if each of them has one. */
function largest(limits: (number | undefined)[]): number | undefined {
  return limits.every((limit) => limit !== undefined) ? Math.max(...limits) : undefined;
}

function dearestOf(model: string, targets: ModelPrice[], maxOutputTokens: number | undefined): ModelPrice {
  const margin = Math.max(...targets.map((target) => target.margin));
  return {
    model,
    provider: "",
    match: "alias",
    margin,
    maxOutputTokens: maxOutputTokens ?? largest(targets.map((target) => target.maxOutputTokens)),
    contextWindow: largest(targets.map((target) => target.contextWindow)),
    guessesTier: (tier) => targets.some((target) => target.guessesTier?.(tier)),
    cost: (usage) =>
      targets.map((target) => target.cost(usage)).reduce((a, b) => (b.total > a.total ? b : a)),
    worstRates: (inputTokens, exposure) =>
      targets
        .map((target) => timesRates(target.worstRates(inputTokens, exposure), margin / target.margin))
        .reduce(dearestRates),
  };
}

/** An alias has no price while any of its targets has none: that one could be the dearest. */
export function aliasPrice(model: string, targets: PriceAt[], maxOutputTokens: number | undefined): PriceAt {
  return (at) => {
    const prices = targets.map((target) => target(at));
    return prices.every((price) => price !== undefined)
      ? dearestOf(model, prices, maxOutputTokens)
      : undefined;
  };
}
