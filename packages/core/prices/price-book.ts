import { isOtherVersion, newestOfFamily } from "./family.ts";
import { changesOf, familyPrice, listedPrice, type PriceAt } from "./listed-price.ts";
import { findListing, lastSegment, withoutDate } from "./listing.ts";
import { loadCatalogue } from "./load-catalogue.cjs";
import type { PriceBook } from "./model-price.ts";
import { soldAs } from "./newer-models.ts";
import { aliasPrice, type ModelOverride, overriddenPrice } from "./policy-price.ts";

/** Names come from requests and spans, so there may be any number of them, of any length. */
const MAX_CACHED = 4096;
/** Bedrock's limit on a model id, which is the longest. */
const MAX_NAME_LENGTH = 2048;

const unpriced: PriceAt = () => undefined;

const tidy = (name: string): string => name.trim().toLowerCase().replace(/%2f/g, "/").replace(/%3a/g, ":");

/** The package exports no version, so a release is known by the latest price change of the largest providers. */
function catalogueVersion(): string {
  const models = ["openai", "anthropic", "google", "aws", "openrouter"].flatMap(
    (providerId) => loadCatalogue().findProvider({ providerId })?.models ?? [],
  );
  const latest = Math.max(...models.flatMap((model) => changesOf(model).dates));
  return `genai-prices, with price changes up to ${new Date(latest).toISOString().slice(0, 10)}`;
}

/** The model's own price, else that of a model with the same rates, else its family's. */
function cataloguePrice(name: string, hint: string, maxOutputTokens: number | undefined): PriceAt {
  const listing = findListing(name, hint);
  if (listing && !isOtherVersion(name, listing)) return listedPrice(listing, maxOutputTokens);
  const sameRates = soldAs(name);
  if (sameRates) return cataloguePrice(sameRates, hint, maxOutputTokens);
  const newest = newestOfFamily(name, hint);
  if (newest) return familyPrice(newest, maxOutputTokens);
  return listing ? listedPrice(listing, maxOutputTokens) : unpriced;
}

/** Prices from the catalogue, under the policy's `models`. */
export function createPriceBook(overrides: ReadonlyMap<string, ModelOverride> = new Map()): PriceBook {
  const byName = new Map([...overrides].map(([model, override]) => [tidy(model), { model, ...override }]));
  const cache = new Map<string, Map<string, PriceAt>>();
  let cached = 0;
  let version: string | undefined;

  /** A reply names a dated snapshot, which shares its model's override unless it has a price of its own. */
  function overrideFor(name: string, hint: string) {
    const own = lastSegment(name);
    const direct = byName.get(name) ?? byName.get(own);
    const undated = byName.get(withoutDate(name)) ?? byName.get(withoutDate(own));
    if (direct || !undated) return direct;
    return findListing(name, hint)?.entry === findListing(withoutDate(name), hint)?.entry
      ? undated
      : undefined;
  }

  /** The models behind an alias, through any aliases among them. A name inside its own alias is the model. */
  function targetsOf(name: string, hint: string, opened: Set<object>): PriceAt[] {
    const override = overrideFor(name, hint);
    if (!override?.as) return [modelPrice(name, hint)];
    if (opened.has(override)) return findListing(name, hint) ? [modelPrice(name, hint)] : [];
    opened.add(override);
    return override.as.flatMap((target) => targetsOf(tidy(target), hint, opened));
  }

  function modelPrice(name: string, hint: string): PriceAt {
    const override = overrideFor(name, hint);
    if (override?.input === undefined) return cataloguePrice(name, hint, override?.maxOutputTokens);
    return overriddenPrice(override.model, override, findListing(name, hint)?.entry.context_window);
  }

  function resolve(name: string, hint: string): PriceAt {
    const override = overrideFor(name, hint);
    if (!override?.as) return modelPrice(name, hint);
    const targets = targetsOf(name, hint, new Set());
    return targets.length > 0 ? aliasPrice(override.model, targets, override.maxOutputTokens) : unpriced;
  }

  function remember(given: [model: string, provider: string]): PriceAt {
    // A name may be a slice of a whole request body, which keeping it would keep alive.
    const [model, provider] = structuredClone(given);
    if (++cached > MAX_CACHED) {
      cache.clear();
      cached = 1;
    }
    const priceAt = resolve(tidy(model), tidy(provider));
    cache.set(provider, (cache.get(provider) ?? new Map()).set(model, priceAt));
    return priceAt;
  }

  return {
    get version() {
      version ??= catalogueVersion();
      return version;
    },
    find({ model, provider, at }) {
      if (model.length > MAX_NAME_LENGTH || provider.length > MAX_NAME_LENGTH) return undefined;
      return (cache.get(provider)?.get(model) ?? remember([model, provider]))(at);
    },
  };
}
