import { createPriceBook, type PriceBook, type PriceFacts, type Step } from "../../core/index.ts";
import { type Call, CODEX, providerName, type Span } from "../dialects/index.ts";
import { priceStep } from "./price-step.ts";

/** Without the policy's prices, since a change of those must not move a call to another provider. */
const catalogue = createPriceBook();

/** Gives a model step its provider, what prices it, and its cost unless the span states that. */
export function addPrice(step: Step, span: Span, prices: PriceBook): void {
  const call = span.call as Call;
  step.provider = providerName(call.provider) || undefined;
  step.priceFacts = priceFactsOf(call, span);
  if (call.cost < 0) {
    // Providers don't charge for a call that they reject.
    if (call.tokens || step.outcome === "ok") step.basis = "unpriced";
    const priced = priceStep(step, prices, span.start);
    step.cost = priced?.cost ?? step.cost;
    step.basis = priced?.basis ?? step.basis;
  }
  step.provider ??= listedProvider(step.name, span.start);
}

/** For a span that names no provider: the one under which the catalogue lists the model. */
function listedProvider(model: string, at: number): string | undefined {
  const price = catalogue.find({ model, provider: "", at });
  return price?.match === "exact" ? providerName(price.provider) : undefined;
}

function priceFactsOf(call: Call, span: Span): PriceFacts | undefined {
  const { basis, cost } = call;
  const facts: PriceFacts = {};
  if (call.requestModel && call.requestModel !== call.model) facts.requestModel = call.requestModel;
  if (call.serviceTier) facts.serviceTier = call.serviceTier;
  if (call.regional) facts.regional = true;
  if (call.inputAudioTokens + call.outputAudioTokens + call.hourCacheWriteTokens + call.webSearches > 0) {
    facts.details = detailsOf(call);
  }
  if (call.reportedCost > 0) facts.reportedCost = call.reportedCost;
  // Codex always names the model above the call. Anywhere else, a model taken from there is a guess.
  const modelGuessed = !call.model && span.dialect !== CODEX;
  // One of our calls that had no price states a cost of 0, and its tokens are good.
  if (!call.tokens || (basis === "unpriced" && cost < 0)) facts.tokens = "unknown";
  else if (basis === "estimated" || modelGuessed) facts.tokens = "estimated";
  if (cost >= 0 && basis !== "unpriced") facts.stated = true;
  return Object.keys(facts).length > 0 ? facts : undefined;
}

function detailsOf(call: Call): Record<string, number> {
  const details = {
    input_audio_tokens: call.inputAudioTokens,
    output_audio_tokens: call.outputAudioTokens,
    cache_write_1h_tokens: call.hourCacheWriteTokens,
    web_searches: call.webSearches,
  };
  return Object.fromEntries(Object.entries(details).filter(([, count]) => count > 0));
}
