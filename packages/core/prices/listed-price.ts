import type { ModelPrice as ListedPrices, ModelInfo } from "@pydantic/genai-prices";
import type { Listing } from "./listing.ts";
import type { ModelPrice } from "./model-price.ts";
import { regionFactor } from "./premiums.ts";
import { costAt } from "./rates.ts";
import { listedPrices, listedTiers, type RatesByTier, ratesByTier } from "./service-tiers.ts";
import { dearestRates, timesRates, worstAt } from "./worst-rates.ts";

/** A model's price at a moment, in epoch milliseconds. */
export type PriceAt = (at: number) => ModelPrice | undefined;

const DAY_MS = 86_400_000;

/** The moments, and the times of day, at which any of a model's prices changes. */
export function changesOf({ prices, price_variants = [] }: ModelInfo): { dates: number[]; times: number[] } {
  const dates = new Set<number>();
  const times = new Set<number>();
  for (const { constraint } of [...(Array.isArray(prices) ? prices : []), ...price_variants]) {
    if (constraint?.type === "start_date") dates.add(Date.parse(constraint.start_date));
    else if (constraint) {
      for (const time of [constraint.start_time, constraint.end_time]) {
        times.add(Date.parse(`1970-01-02T${time}`) % DAY_MS);
      }
    }
  }
  return { dates: [...dates], times: [...times] };
}

/**
 * The catalogue says "free" with an entry that has no prices, which we believe only for that very model. An entry
 * that is priced only by the second or the page says nothing of tokens.
 */
const pricesTokens = (prices: ListedPrices, { exact, entry }: Listing): boolean =>
  prices.input_mtok !== undefined || (Object.keys(prices).length === 0 && exact && !entry.deprecated);

function priceOf(listing: Listing, at: number, maxOutputTokens: number | undefined): ModelPrice | undefined {
  const { provider, entry } = listing;
  if (!pricesTokens(listedPrices(listing, at), listing)) return undefined;

  const anywhere = ratesByTier(listing, at, 1);
  let inRegion: RatesByTier | undefined;
  const ratesIn = (regional: boolean | undefined) => {
    if (!regional) return anywhere;
    inRegion ??= ratesByTier(listing, at, regionFactor(listing));
    return inRegion;
  };
  const tiers = listedTiers(listing);
  // Claude writes to its cache only where a request marks a breakpoint.
  const writesUnasked = !entry.id.includes("claude");
  return {
    model: entry.id,
    provider,
    match: listing.exact ? "exact" : "loose",
    margin: 1,
    maxOutputTokens,
    contextWindow: entry.context_window,
    guessesTier: (tier) => at < (tiers.get(tier.toLowerCase())?.since ?? -Infinity),
    cost: (usage) => costAt(ratesIn(usage.regional)(usage.serviceTier), usage),
    worstRates(inputTokens, exposure) {
      const ratesFor = ratesIn(exposure.regional);
      const standard = ratesFor(undefined);
      const worst = worstAt(standard, inputTokens, exposure, writesUnasked);
      const asked = ratesFor(exposure.serviceTier);
      // A provider may serve a request at the standard tier, whatever it asked for.
      return asked === standard
        ? worst
        : dearestRates(worst, worstAt(asked, inputTokens, exposure, writesUnasked));
    },
  };
}

/** Asks the catalogue once for each period in which the model's prices stand still. */
export function listedPrice(listing: Listing, maxOutputTokens: number | undefined): PriceAt {
  const { dates, times } = changesOf(listing.entry);
  const periods: ({ price: ModelPrice | undefined } | undefined)[] = [];
  return (at) => {
    let period = 0;
    for (const date of dates) if (!(at < date)) period += times.length + 1;
    for (const time of times) if (at % DAY_MS >= time) period++;
    const known = periods[period] ?? { price: priceOf(listing, at, maxOutputTokens) };
    periods[period] = known;
    return known.price;
  };
}

/** A new model may cost more than the last of its family, though rarely more than twice as much. */
const FAMILY_MARGIN = 2;

/** The price of a family's newest listed model, standing in for one that is not listed. */
export function familyPrice(newest: Listing, maxOutputTokens: number | undefined): PriceAt {
  const priceAt = listedPrice(newest, maxOutputTokens);
  return (at) => {
    const price = priceAt(at);
    return (
      price && {
        ...price,
        match: "family",
        margin: FAMILY_MARGIN,
        worstRates: (inputTokens, exposure) =>
          timesRates(price.worstRates(inputTokens, exposure), FAMILY_MARGIN),
      }
    );
  };
}
