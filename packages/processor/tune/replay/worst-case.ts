import {
  allInput,
  allOutput,
  type ModelCall,
  type ModelPrice,
  type Nanos,
  type Step,
} from "../../../core/index.ts";

/** Changes a call so that its worst case is what the step held, or with no hold recorded, at least what it cost. */
export const withWorstCaseOf = (step: Step, call: ModelCall): ModelCall =>
  call.price && step.held > 0 ? fitToHold(call, call.price, step) : coverCost(call, step);

/** A hold is the input estimate plus the output cap, so the cap is what the input leaves of it. */
function fitToHold(call: ModelCall, price: ModelPrice, step: Step): ModelCall {
  const rates = price.worstRates(call.inputTokens, call.exposure);
  const room = step.held - rates.fixed;
  const cap = rates.output > 0 ? Math.floor((room - call.inputTokens * rates.input) / rates.output) : 0;
  call.maxOutputTokens = Math.max(cap, allOutput(step.tokens));
  if (rates.input > 0) {
    const input = Math.floor((room - call.maxOutputTokens * rates.output) / rates.input);
    call.inputTokens = Math.max(allInput(step.tokens), Math.min(call.inputTokens, input));
  }
  return call;
}

/** What a step cost beyond the price of its tokens, such as a hosted search, is held as a fee. */
function coverCost(call: ModelCall, step: Step): ModelCall {
  const { price, inputTokens, exposure } = call;
  const rates = price?.worstRates(inputTokens, exposure) ?? NO_RATES;
  const fee = step.cost - (inputTokens * rates.input + allOutput(step.tokens) * rates.output + rates.fixed);
  if (fee > 0 || (!price && step.basis !== "unpriced"))
    call.price = withFee(call, Math.ceil(Math.max(0, fee)));
  return call;
}

const NO_RATES = { input: 0, output: 0, fixed: 0 };
const NO_COST = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0, reasoning: 0, other: 0, total: 0 };

function withFee({ model, price }: ModelCall, fee: Nanos): ModelPrice {
  return {
    model: price?.model ?? model,
    provider: price?.provider ?? "",
    match: "override",
    margin: price?.margin ?? 1,
    maxOutputTokens: price?.maxOutputTokens,
    contextWindow: price?.contextWindow,
    cost(usage) {
      const cost = price?.cost(usage) ?? NO_COST;
      return { ...cost, other: cost.other + fee, total: cost.total + fee };
    },
    worstRates(inputTokens, exposure) {
      const rates = price?.worstRates(inputTokens, exposure) ?? NO_RATES;
      return { ...rates, fixed: rates.fixed + fee };
    },
  };
}
