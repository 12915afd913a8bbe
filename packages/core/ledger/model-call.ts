import { traitsOf } from "../models/index.ts";
import type { ClassPolicy } from "../policy/resolved.ts";
import type { Exposure, ModelPrice } from "../prices/model-price.ts";
import { noTokens, type Usage } from "../usage.ts";
import type { WorstCase } from "./amount.ts";
import type { CallHistory } from "./call-history.ts";
import { type ExtraWork, withExtraWork } from "./extra-work.ts";
import type { UsualReply } from "./usual-replies.ts";

/** What admission needs to know of a model call. */
export interface ModelCall {
  model: string;
  price: ModelPrice | undefined;
  /** A conservative estimate. */
  inputTokens: number;
  /** How many of them a provider has counted, at an earlier turn or on request. By default all. */
  countedTokens?: number | undefined;
  /** The provider adds input that the request does not show, so the estimate is only an allowance. */
  unseenInput?: boolean | undefined;
  /** How many of them this model is expected to read from its cache. */
  cachedTokens: number;
  /** A change of its tool choice or thinking budget empties that cache, as on Claude. */
  cachesSettings?: boolean | undefined;
  /** A cap below this changes its thinking budget. */
  thinkingCap?: number | undefined;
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
  /** It cannot be sent a second time, so any limit on its tools must go into its tool choice, even if that empties the cache. */
  insists?: boolean | undefined;
  /** Whether it repeats a failed attempt. */
  retry: boolean;
  /** The earlier calls of its own conversation. Without it, all the calls of its run are used. */
  history?: CallHistory | undefined;
  /** What the finished replies of its model have been like in its task class. */
  usual?: UsualReply | undefined;
  extra?: ExtraWork | undefined;
  /** The same call on another model; undefined if its request cannot be rewritten for that one. Use `movedTo`. */
  on?: ((model: string) => ModelCall | undefined) | undefined;
}

/** The call on another model. Undefined if it cannot be sent there, or that model has no price. */
export function movedTo(call: ModelCall, model: string): ModelCall | undefined {
  const { price, unseenInput } = call;
  // The input was counted for the call's own model, and the other may make more tokens of the same text.
  const scale = Math.max(1, traitsOf(model).tokenScale / traitsOf(call.model).tokenScale);
  const inputTokens = Math.ceil(call.inputTokens * scale);
  const countedTokens = call.countedTokens && Math.ceil(call.countedTokens * scale);
  const other = model === call.model ? undefined : call.on?.(model);
  if (!other?.price || inputTokens > (other.price.contextWindow ?? Infinity)) return undefined;
  // One maker's endpoint cannot serve another's model, but a gateway can. Its names have a prefix or come from the policy.
  const throughGateway =
    !price?.provider || !other.price.provider || (call.model.includes("/") && model.includes("/"));
  if (!throughGateway && price.provider !== other.price.provider) return undefined;
  return { ...other, inputTokens, countedTokens, unseenInput };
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

/** No model writes more than its context, and this stands in where the catalogue does not give that. */
const UNKNOWN_CONTEXT = 262_144;

/** The most that the call can write, per choice, if it goes out as written. */
export const fullOutput = (call: ModelCall): number =>
  call.maxOutputTokens ?? call.outputLimit ?? call.price?.contextWindow ?? UNKNOWN_CONTEXT;

/**
 * A call that cannot be given this much output is not worth sending. One that asks for less needs room only for
 * that.
 */
export function leastOutput({ policy }: { policy: ClassPolicy }, call: ModelCall): number {
  const useful = policy.minOutputTokens[call.reasons ? "reasoning" : "plain"];
  return Math.min(fullOutput(call), Math.max(useful, call.leastOutputTokens));
}

/** The input estimate is made to be high: real text has about this share of the tokens that it allows for. */
const USUAL_DENSITY = 0.75;

/** How many input tokens the call probably has. */
export function likelyInput({ inputTokens, countedTokens = inputTokens, usual }: ModelCall): number {
  const density = Math.min(1, usual?.density ?? USUAL_DENSITY);
  return countedTokens + Math.ceil((inputTokens - countedTokens) * density);
}

/** What the call will probably use, given its cache and an output of this length. */
export function likelyUsage(call: ModelCall, output: number): Usage {
  const { serviceTier, regional, cacheWrite: lifetime } = call.exposure;
  const input = likelyInput(call);
  const cacheRead = Math.min(call.cachedTokens, input);
  const cacheWrite = lifetime ? input - cacheRead : 0;
  const tokens = { ...noTokens(), input: input - cacheRead - cacheWrite, cacheRead, cacheWrite, output };
  const details =
    lifetime && lifetime !== "5m" ? { [`cache_write_${lifetime}_tokens`]: cacheWrite } : undefined;
  return { tokens, details, serviceTier, regional };
}

export const likelyCost = (call: ModelCall, outputTokens: number): number =>
  call.price?.cost(likelyUsage(call, outputTokens)).total ?? Infinity;
