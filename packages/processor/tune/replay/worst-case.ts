import {
  allInput,
  allOutput,
  type ModelCall,
  type ModelPrice,
  type Nanos,
  type Step,
} from "../../../core/index.ts";

/** An input estimate is at most this many times what is new in a prompt, and so many tokens of framing. */
const MOST_ESTIMATED = { times: 3, framing: 1000 };

const ROUND_CAPS = [1000, 1024];

/** A cap from here up is taken for the model's own limit, where a request can do without one. */
const LEAST_MODEL_LIMIT = 16_384;

/**
 * Sets the input estimate and output cap of a conversation's calls, which spans don't carry. A step's recorded hold
 * is the price of those two together. On the turn that adds the least input the estimate is nearly known, which gives
 * the cap. The other turns get the same cap where their holds allow it. A step with no hold is held at least at its cost.
 */
export function setWorstCases(steps: readonly Step[], calls: readonly ModelCall[]): void {
  const held: HeldCall[] = [];
  calls.forEach((call, at) => {
    const step = steps[at] as Step;
    if (call.price && step.held > 0)
      held.push({ call, step, rates: call.price.worstRates(call.inputTokens, call.exposure) });
    else coverCost(call, step);
  });
  if (held.length === 0) return;
  const guessed = ({ call, step }: HeldCall) =>
    step.outcome === "ok" ? call.inputTokens - (call.countedTokens ?? 0) : Infinity;
  const usualCap = roundCapOf(held.reduce((best, each) => (guessed(each) < guessed(best) ? each : best)));
  for (const each of held) fitToHold(each, usualCap);
}

interface HeldCall {
  call: ModelCall;
  step: Step;
  rates: ReturnType<ModelPrice["worstRates"]>;
}

const capOf = ({ call, step, rates }: HeldCall): number =>
  rates.output > 0
    ? Math.floor((step.held - rates.fixed - call.inputTokens * rates.input) / rates.output)
    : 0;

/** People and makers choose round caps, so a near one is taken if the hold allows it. */
function roundCapOf(held: HeldCall): number {
  const cap = capOf(held);
  const round = ROUND_CAPS.map((unit) => Math.round(cap / unit) * unit).filter((each) => allows(held, each));
  return round.length > 0 ? Math.max(...round) : cap;
}

/** The input estimate that the hold had, if its call had this cap. */
const inputUnder = ({ call, step, rates }: HeldCall, cap: number): number =>
  rates.input > 0
    ? Math.floor((step.held - rates.fixed - cap * rates.output) / rates.input)
    : call.inputTokens;

function allows(held: HeldCall, cap: number): boolean {
  const input = allInput(held.step.tokens);
  const known = held.call.countedTokens ?? 0;
  const estimate = inputUnder(held, cap);
  const most = known + (input - known) * MOST_ESTIMATED.times + MOST_ESTIMATED.framing;
  return cap > 0 && cap >= allOutput(held.step.tokens) && estimate >= input && estimate <= most;
}

function fitToHold(held: HeldCall, usualCap: number): void {
  const { call, step } = held;
  const usual = allows(held, usualCap);
  const cap = usual ? usualCap : Math.max(capOf(held), allOutput(step.tokens));
  const estimate = inputUnder(held, cap);
  call.inputTokens = usual ? estimate : Math.max(allInput(step.tokens), Math.min(call.inputTokens, estimate));
  call.outputLimit = Math.max(cap, call.outputLimit ?? 0);
  // Claude's requests must have a cap.
  if (cap < LEAST_MODEL_LIMIT || call.cachesSettings) call.maxOutputTokens = cap;
  else call.outputLimit = cap;
}

/** What a step cost beyond the price of its tokens, such as a hosted search, is held as a fee. */
function coverCost(call: ModelCall, step: Step): void {
  const { price, inputTokens, exposure } = call;
  const rates = price?.worstRates(inputTokens, exposure) ?? NO_RATES;
  const fee = step.cost - (inputTokens * rates.input + allOutput(step.tokens) * rates.output + rates.fixed);
  if (fee > 0 || (!price && step.basis !== "unpriced"))
    call.price = withFee(call, Math.ceil(Math.max(0, fee)));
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
