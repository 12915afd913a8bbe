import type { Listing } from "./listing.ts";

// What providers charge beyond the catalogue's entries, as factors on every token rate.
// They never apply to a price that the policy gives under `models`.

/** Anthropic's and OpenAI's fast modes. Some models are sold for less at first. */
const FAST = { fast: 2, ultrafast: 6 };

/** By the catalogue's provider id. Anthropic's own priority tier is capacity bought ahead, at no other rate. */
const TIERS: Record<string, Record<string, number>> = {
  openai: { priority: 2, flex: 0.5 },
  azure: { priority: 2, flex: 0.5 },
  google: { priority: 1.8, flex: 0.5 },
  aws: { priority: 1.75, flex: 0.5 },
  "x-ai": { priority: 2 },
};

/** For the service tiers that a model's entry does not price. */
export const tierFactors = ({ provider }: Listing): [tier: string, factor: number][] =>
  Object.entries({ ...FAST, ...TIERS[provider] });

/** Older models cost the same in every region. */
const DEARER_IN_REGION = /claude-[a-z]+-(4-[5-9]|[5-9])|gpt-(5\.[4-9]|[6-9])|gemini-[3-9](?!.*preview)/;

/** For a call that is kept in one region. Bedrock's regional rates are in the catalogue. */
export const regionFactor = ({ provider, entry }: Listing): number =>
  provider !== "aws" && DEARER_IN_REGION.test(entry.id) ? 1.1 : 1;
