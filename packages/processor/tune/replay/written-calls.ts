import {
  allInput,
  allOutput,
  CLAUDE_SINCE,
  cachesSettings,
  claudeVersion,
  type Exposure,
  LEAST_THINKING_CAP,
  type ModelCall,
  type ModelPrice,
  outputLimit,
  type Step,
} from "../../../core/index.ts";
import { setWorstCases } from "./worst-case.ts";

/** The live estimate of input that no earlier reply has measured comes out about this much too high. */
const OVERESTIMATE = 1.5;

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
    const limit = outputLimit(step.name, price);
    const call: ModelCall = {
      model: step.name,
      price,
      inputTokens: Math.ceil(known + (input - known) * OVERESTIMATE),
      countedTokens: known,
      cachedTokens: 0,
      cachesSettings: cachesSettings(step.name),
      exposure: {
        cacheWrite,
        serviceTier: step.priceFacts?.serviceTier,
        regional: step.priceFacts?.regional,
      },
      // A call is taken to have no cap, unless its recorded hold shows one.
      maxOutputTokens: undefined,
      outputLimit: limit && Math.max(limit, allOutput(step.tokens)),
      leastOutputTokens: 1,
      choices: 1,
      reasons,
      tools,
      retry: step.attempt > 1,
      history: undefined,
      usual: undefined,
      insists: false,
      on(model) {
        const price = priceOf(model, step);
        return { ...call, model, price, outputLimit: outputLimit(model, price) ?? call.outputLimit };
      },
    };
    return call;
  });
  setWorstCases(steps, calls);
  for (const call of calls) {
    if (!reasons || !thinksOnBudget(call.model)) continue;
    // Spans don't carry a thinking budget, so it is taken to fill the cap.
    call.thinkingCap = call.maxOutputTokens;
    call.leastOutputTokens = LEAST_THINKING_CAP;
  }
  return calls;
}

/** Later versions of Claude decide themselves how long to think. */
function thinksOnBudget(model: string): boolean {
  const claude = claudeVersion(model);
  return claude > 0 && claude < CLAUDE_SINCE.adaptiveThinking;
}

/** A write that lasts an hour shows in what the call cost. */
function lifetimeOf(step: Step, price: ModelPrice | undefined): Exposure["cacheWrite"] {
  const { tokens, cost } = step;
  const short = price?.cost({ tokens }).total ?? 0;
  const long = price?.cost({ tokens, details: { cache_write_1h_tokens: tokens.cacheWrite } }).total ?? 0;
  return long > short && cost > (short + long) / 2 ? "1h" : "5m";
}
