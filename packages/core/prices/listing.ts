import type { MatchLogic, ModelInfo } from "@pydantic/genai-prices";
import { loadCatalogue } from "./load-catalogue.cjs";

/** A model's entry in the catalogue, and the name and provider under which it was found. */
export interface Listing {
  name: string;
  provider: string;
  entry: ModelInfo;
  exact: boolean;
}

/** Provider names that the catalogue does not recognise, or takes for another provider's. */
const PROVIDER_IDS: [RegExp, string][] = [
  [/^az(ure|\.ai)/, "azure"],
  [/^gcp\b/, "google"],
  [/^x[._]?ai\b/, "x-ai"],
  [/^z[._-]ai\b/, "zai"],
  [/^(fireworks|together|deepseek|groq|openrouter|perplexity)/, "$1"],
];

/** They serve open models on the user's own machine, where no hosted price applies. */
const SELF_HOSTED = /^(ollama|lm[_-]?studio|vllm|hosted_vllm|llama[._-]?cpp)/;

const DATE = /[-@]20\d\d-?[01]\d-?[0-3]\d$/;
const RELEASE = /(?:-v?\d+:\d+|-v1|[-@]00\d|[-@]latest|@default|-\d\d-(?:20)?\d\d|-\d{4})$/;
const BEDROCK_REGION = /^(?:global|regional|us-gov|us|eu|apac|au|jp|ca)\./;
const BEDROCK_MAKER =
  /^(?:anthropic|amazon|meta|mistral|cohere|ai21|deepseek|openai|qwen|google|moonshot(?:ai)?|xai)\./;

export const withoutDate = (name: string): string => name.replace(DATE, "");

/** The model's own name, without the path of a resource, a gateway's vendor or a Bedrock ARN. */
export const lastSegment = (name: string): string => name.slice(name.lastIndexOf("/") + 1);

/** What the snapshots and regions of one model have in common. */
const stem = (name: string): string =>
  withoutDate(withoutDate(lastSegment(name.toLowerCase())).replace(RELEASE, "")).replace(BEDROCK_REGION, "");

/** Whether `match` spells the name out, and does not merely fit a part of it. */
function spellsOut(match: MatchLogic, name: string): boolean {
  if ("or" in match) return match.or.some((inner) => spellsOut(inner, name));
  if ("and" in match) return match.and.some((inner) => spellsOut(inner, name));
  if ("regex" in match) return /^\^(?!.*\.[*+]).*\$$/.test(match.regex) && new RegExp(match.regex).test(name);
  return Object.values(match).some((literal) => stem(literal) === stem(name));
}

export function providerId(hint: string): string | undefined {
  const known = PROVIDER_IDS.find(([pattern]) => pattern.test(hint));
  const providerId = known ? (known[0].exec(hint)?.[0] ?? "").replace(...known) : hint;
  return providerId ? loadCatalogue().findProvider({ providerId })?.id : undefined;
}

function listedAt(provider: string | undefined, name: string): Listing | undefined {
  const entry = provider && loadCatalogue().calcPrice({}, name, { providerId: provider })?.model;
  if (!entry) return undefined;
  return { name, provider, entry, exact: stem(entry.id) === stem(name) || spellsOut(entry.match, name) };
}

function servedBy(provider: string | undefined, name: string): Listing | undefined {
  if (!provider) return undefined;
  for (const spelling of new Set([
    name,
    lastSegment(name),
    withoutDate(name),
    withoutDate(lastSegment(name)),
  ])) {
    const listing = listedAt(provider, spelling);
    if (listing) return listing;
  }
  return undefined;
}

const guessed = (listing: Listing | undefined): Listing | undefined =>
  listing && { ...listing, exact: false };

/** By the name alone: at the provider that it starts with, on Bedrock if it is a Bedrock id, or at its maker. */
function listedByName(name: string): Listing | undefined {
  const own = lastSegment(name);
  const unprefixed = own.replace(BEDROCK_REGION, "");
  if (BEDROCK_MAKER.test(unprefixed)) {
    const makersName = unprefixed.replace(BEDROCK_MAKER, "").replace(/-v\d+(:\d+)?$/, "");
    return servedBy("aws", own) ?? guessed(listedByName(makersName));
  }
  const [vendor = "", ...rest] = name.split("/");
  const maker = (modelId: string) => servedBy(loadCatalogue().findProvider({ modelId })?.id, modelId);
  return (
    (rest.length > 0 ? servedBy(providerId(vendor), rest.join("/")) : undefined) ??
    maker(name) ??
    (own === name ? undefined : maker(own)) ??
    // The catalogue cannot tell OpenAI's embedding models and fine-tunes by their names.
    servedBy("openai", own)
  );
}

export const isSelfHosted = (name: string, hint: string): boolean =>
  SELF_HOSTED.test(hint) || (name.includes("/") && SELF_HOSTED.test(name));

/** Both arguments are in lower case. */
export function findListing(name: string, hint: string): Listing | undefined {
  if (isSelfHosted(name, hint)) return undefined;
  const provider = providerId(hint);
  const served = servedBy(provider, name);
  if (served) return served;
  // Any gateway speaks these three providers' formats. Another host sets its own prices, so a maker's is a guess.
  const passesOn = !provider || ["openai", "anthropic", "google"].includes(provider);
  const byName = listedByName(name);
  if (byName) return passesOn ? byName : guessed(byName);
  // OpenRouter lists most open models as `vendor/model`, and takes routing options after a colon.
  if (!name.includes("/")) return undefined;
  return guessed(
    listedAt("openrouter", name) ?? listedAt("openrouter", name.replace(/:(nitro|floor|online|exacto)$/, "")),
  );
}
