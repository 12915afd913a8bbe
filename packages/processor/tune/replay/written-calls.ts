import {
  allInput,
  allOutput,
  type Exposure,
  type ModelCall,
  type ModelPrice,
  type Step,
} from "../../../core/index.ts";
import { withWorstCases } from "./worst-case.ts";

/** The live estimate of input that no earlier reply has measured comes out about this much too high. */
const OVERESTIMATE = 1.5;

/** Stands in for a model's own limit, which spans don't carry. */
const USUAL_OUTPUT_LIMIT = 32_768;

/** Claude from 4.6 decides itself how long to think. Before that, a cap needs room for a budget and an answer. */
const THINKS_WITHOUT_BUDGET = /claude-[a-z]+-(4[-.][6-9]\b|[5-9])/;
const LEAST_THINKING_CAP = 1536;

interface Known {
  /** The tools that each call is taken to offer. */
  tools: readonly string[];
  priceOf(model: string, step: Step): ModelPrice | undefined;
}

/** The requests of one conversation, as far as its spans show them. */
export function writtenCalls(steps: readonly Step[], { tools, priceOf }: Known): ModelCall[] {
  const reasons = steps.some(({ tokens }) => tokens.reasoning > 0);
  const writer = steps.find(({ tokens }) => tokens.cacheWrite > 0);
  const cacheWrite = writer && lifetimeOf(writer, priceOf(writer.name, writer));
  let before = 0;
  const calls = steps.map((step): ModelCall => {
    const price = priceOf(step.name, step);
    // A failed call has no usage, and was as large as the one before it at least.
    const input = allInput(step.tokens) || before;
    const known = before <= input ? before : 0;
    before = input;
    const call: ModelCall = {
      model: step.name,
      price,
      inputTokens: Math.ceil(known + (input - known) * OVERESTIMATE),
      countedTokens: known,
      cachedTokens: 0,
      cachesSettings: (price?.model ?? step.name).includes("claude"),
      exposure: {
        cacheWrite,
        serviceTier: step.priceFacts?.serviceTier,
        regional: step.priceFacts?.regional,
      },
      maxOutputTokens: undefined,
      outputLimit: price?.maxOutputTokens ?? Math.max(USUAL_OUTPUT_LIMIT, allOutput(step.tokens)),
      leastOutputTokens: 1,
      choices: 1,
      reasons,
      tools,
      retry: step.attempt > 1,
      on: (model) => {
        const other = priceOf(model, step);
        const fits = other && (other.contextWindow ?? Infinity) >= call.inputTokens;
        return fits && isServedAs(step, price, model, other) ? { ...call, model, price: other } : undefined;
      },
    };
    return call;
  });
  withWorstCases(steps, calls);
  for (const call of calls) {
    // Spans don't carry a thinking budget, so it is taken to fill the cap.
    if (!reasons || !call.cachesSettings || THINKS_WITHOUT_BUDGET.test(call.model)) continue;
    call.thinkingCap = call.maxOutputTokens;
    call.leastOutputTokens = LEAST_THINKING_CAP;
  }
  return calls;
}

/** A call stays with its maker, unless a gateway or the policy names the models. */
const isServedAs = (step: Step, price: ModelPrice | undefined, model: string, other: ModelPrice): boolean =>
  !price?.provider ||
  !other.provider ||
  price.provider === other.provider ||
  (step.name.includes("/") && model.includes("/"));

/** A write that lasts an hour shows in what the call cost. */
function lifetimeOf(step: Step, price: ModelPrice | undefined): Exposure["cacheWrite"] {
  const { tokens, cost } = step;
  const short = price?.cost({ tokens }).total ?? 0;
  const long = price?.cost({ tokens, details: { cache_write_1h_tokens: tokens.cacheWrite } }).total ?? 0;
  return long > short && cost > (short + long) / 2 ? "1h" : "5m";
}
