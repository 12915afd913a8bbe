import type { ClassPolicy } from "../policy/resolved.ts";
import type { Exposure, ModelPrice } from "../prices/model-price.ts";
import type { Amount } from "./amount.ts";
import { type ExtraWork, withExtraWork } from "./extra-work.ts";
import type { Pace } from "./pace.ts";

/** What admission needs to know of a model call. */
export interface ModelCall {
  model: string;
  price: ModelPrice | undefined;
  /** A conservative estimate. */
  inputTokens: number;
  /** How many of them this model is expected to read from its cache. */
  cachedTokens: number;
  exposure: Exposure;
  /** The cap as written, per choice. */
  maxOutputTokens: number | undefined;
  /** The model's own limit. */
  outputLimit: number | undefined;
  /** The highest cap that its host is sure to take, where that is low and the model's limit is unknown. */
  safeCap?: number | undefined;
  /** The lowest cap that the provider accepts. */
  leastOutputTokens: number;
  choices: number;
  /** Whether reasoning may use up the cap. */
  reasons: boolean;
  /** The tools that the model may call, if tool use can be switched off. */
  tools: readonly string[];
  /** Whether it repeats a failed attempt. */
  retry: boolean;
  /** That of its own conversation, since a run's other calls may be nothing like it. By default the run's. */
  pace?: Pace | undefined;
  extra?: ExtraWork | undefined;
  /** The same call on another model; undefined if it cannot be sent there. */
  on?: ((model: string) => ModelCall | undefined) | undefined;
}

/** A call's worst case grows in a straight line with its cap: `base + cap × perToken`. */
export interface WorstCase {
  base: Readonly<Amount>;
  perToken: Readonly<Amount>;
}

const FREE = { input: 0, output: 0, fixed: 0 };

export function worstCase(call: ModelCall, input = call.inputTokens): WorstCase {
  const own = worstAt(call, call.price, input);
  return call.extra ? withExtraWork(call.extra, own, input, worstAt.bind(undefined, call)) : own;
}

/** Any input token may turn out to be of any input class that the request allows, and is held against each. */
function worstAt(call: ModelCall, price: ModelCall["price"], input: number): WorstCase {
  const rates = price?.worstRates(input, call.exposure) ?? FREE;
  const { choices } = call;
  const inputCost = Math.ceil(input * rates.input) + rates.fixed;
  return {
    base: [inputCost, input, input, input, call.exposure.cacheWrite ? input : 0, 0, 0, 0, call.retry ? 1 : 0],
    perToken: [rates.output * choices, choices, 0, 0, 0, choices, call.reasons ? choices : 0, 0, 0],
  };
}

export function atCap({ base, perToken }: WorstCase, cap: number): Amount {
  return [
    base[0] + Math.ceil(perToken[0] * cap),
    base[1] + perToken[1] * cap,
    base[2] + perToken[2] * cap,
    base[3] + perToken[3] * cap,
    base[4] + perToken[4] * cap,
    base[5] + perToken[5] * cap,
    base[6] + perToken[6] * cap,
    0,
    base[8],
  ];
}

/** No model writes more than its context, and this stands in where the catalogue does not give that. */
const UNKNOWN_CONTEXT = 262_144;

/** The most that the call can write, per choice, if it goes out as written. */
export const fullOutput = (call: ModelCall): number =>
  call.maxOutputTokens ?? call.outputLimit ?? call.price?.contextWindow ?? UNKNOWN_CONTEXT;

/** A call that cannot be given this much output is not worth sending. */
export function leastOutput({ policy }: { policy: ClassPolicy }, call: ModelCall): number {
  const useful = policy.minOutputTokens[call.reasons ? "reasoning" : "plain"];
  return Math.min(fullOutput(call), Math.max(useful, call.leastOutputTokens));
}

/** What the call will probably cost, given its cache and an output of this length. */
export function likelyCost(call: ModelCall, outputTokens: number): number {
  const cacheRead = Math.min(call.cachedTokens, call.inputTokens);
  const rest = call.inputTokens - cacheRead;
  const cacheWrite = call.exposure.cacheWrite ? rest : 0;
  const tokens = { input: rest - cacheWrite, cacheRead, cacheWrite, output: outputTokens, reasoning: 0 };
  return call.price?.cost({ tokens, serviceTier: call.exposure.serviceTier }).total ?? Infinity;
}
