import type { ModelPrice as ListedPrices, PriceContext } from "@pydantic/genai-prices";
import type { Listing } from "./listing.ts";
import { loadCatalogue } from "./load-catalogue.cjs";
import { tierFactors } from "./premiums.ts";
import { compileRates, type Rates } from "./rates.ts";

/** What the catalogue lists for a model at a moment, in epoch milliseconds. */
export function listedPrices(
  { name, provider }: Listing,
  at: number,
  priceContext: PriceContext = {},
): ListedPrices {
  // A time that no date can hold is priced as the latest.
  const timestamp = new Date(Math.abs(at) <= 8e15 ? at : 8e15);
  return (
    loadCatalogue().calcPrice({}, name, { providerId: provider, timestamp, priceContext })?.model_price ?? {}
  );
}

/** A service tier that has prices of its own in the catalogue. */
interface ListedTier {
  context: PriceContext;
  /** When the first of those prices starts. The tier itself is usually older. */
  since: number;
}

export function listedTiers({ provider, entry }: Listing): Map<string, ListedTier> {
  const tiers = new Map<string, ListedTier>();
  // A host that borrows a maker's entry, as Azure does OpenAI's, does not get its tiers from the catalogue.
  if (!loadCatalogue().findProvider({ providerId: provider })?.models.includes(entry)) return tiers;
  for (const { when, constraint } of entry.price_variants ?? []) {
    const tier = when.service_tier ?? when.processing;
    const since = constraint?.type === "start_date" ? Date.parse(constraint.start_date) : -Infinity;
    if (tier && since < (tiers.get(tier)?.since ?? Infinity)) tiers.set(tier, { context: when, since });
  }
  return tiers;
}

/** The rates of each service tier. One that has none of its own has the standard rates. */
export type RatesByTier = (tier: string | undefined) => Rates;

/** `factor` is on every token rate, as for a call that is kept in one region. */
export function ratesByTier(listing: Listing, at: number, factor: number): RatesByTier {
  const prices = listedPrices(listing, at);
  const standard = compileRates(prices, factor);
  const tiers = new Map<string, Rates>();
  for (const [name, premium] of tierFactors(listing)) tiers.set(name, compileRates(prices, factor * premium));
  for (const [name, tier] of listedTiers(listing)) {
    const rates =
      at < tier.since
        ? compileRates(prices, factor * firstFactorOf(listing, tier))
        : compileRates(listedPrices(listing, at, tier.context), factor);
    tiers.set(name, rates);
  }
  return (tier) => tiers.get(tier?.toLowerCase() ?? "") ?? standard;
}

/** What a tier cost over the standard rate when it was first listed, which stands in for the time before. */
function firstFactorOf(listing: Listing, { context, since }: ListedTier): number {
  const inputRate = (of: PriceContext) => compileRates(listedPrices(listing, since, of))[0].input;
  return inputRate(context) / inputRate({}) || 1;
}
