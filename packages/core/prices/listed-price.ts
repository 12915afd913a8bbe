import type { ModelPrice as ListedPrices, ModelInfo, PriceContext } from "@pydantic/genai-prices";
import type { Listing } from "./listing.ts";
import { loadCatalogue } from "./load-catalogue.cjs";
import type { ModelPrice } from "./model-price.ts";
import { regionFactor, tierFactors } from "./premiums.ts";
import { compileRates, costAt, dearestRates, type Rates, timesRates, worstAt } from "./rates.ts";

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
 * An entry with no prices is the catalogue's way to say free, but that is no ground to call a similar name free.
 * An entry priced only by the second or the page says nothing of tokens.
 */
const pricesTokens = (prices: ListedPrices, { exact, entry }: Listing): boolean =>
  prices.input_mtok !== undefined || (Object.keys(prices).length === 0 && exact && !entry.deprecated);

/** The rates of each service tier. One that has none of its own has the standard rates. */
type RateCard = (tier: string | undefined) => Rates;

function rateCard(
  listing: Listing,
  listed: (context: PriceContext) => ListedPrices,
  factor: number,
): RateCard {
  const prices = listed({});
  const standard = compileRates(prices, factor);
  const tiers = new Map<string, Rates>();
  // A host that borrows a maker's entry, as Azure does OpenAI's, does not get its tiers from the catalogue.
  const isOwn = loadCatalogue()
    .findProvider({ providerId: listing.provider })
    ?.models.includes(listing.entry);
  for (const { when } of (isOwn && listing.entry.price_variants) || []) {
    const tier = when.service_tier ?? when.processing;
    if (tier && !tiers.has(tier)) tiers.set(tier, compileRates(listed(when), factor));
  }
  for (const [tier, premium] of tierFactors(listing)) {
    if (!tiers.has(tier)) tiers.set(tier, compileRates(prices, factor * premium));
  }
  return (tier) => (tier && (tiers.get(tier) ?? tiers.get(tier.toLowerCase()))) || standard;
}

function priceOf(listing: Listing, at: number, maxOutputTokens: number | undefined): ModelPrice | undefined {
  const { name, provider, entry } = listing;
  // A time that no date can hold is priced as the latest.
  const timestamp = new Date(Math.abs(at) <= 8e15 ? at : 8e15);
  const listed = (priceContext: PriceContext) =>
    loadCatalogue().calcPrice({}, name, { providerId: provider, timestamp, priceContext })?.model_price ?? {};
  if (!pricesTokens(listed({}), listing)) return undefined;

  const anywhere = rateCard(listing, listed, 1);
  let inRegion: RateCard | undefined;
  const cardFor = (regional: boolean | undefined) => {
    if (!regional) return anywhere;
    inRegion ??= rateCard(listing, listed, regionFactor(listing));
    return inRegion;
  };
  // Claude writes to its cache only where a request marks a breakpoint.
  const writesUnasked = !entry.id.includes("claude");
  return {
    model: entry.id,
    provider,
    match: listing.exact ? "exact" : "loose",
    margin: 1,
    maxOutputTokens,
    contextWindow: entry.context_window,
    cost: (usage) => costAt(cardFor(usage.regional)(usage.serviceTier), usage),
    worstRates(inputTokens, exposure) {
      const ratesFor = cardFor(exposure.regional);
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
