import type { Account } from "./account.ts";
import type { Moment } from "./admit-tool.ts";
import { type Amount, atCap, RETRIES, type WorstCase } from "./amount.ts";
import { fit } from "./fit.ts";
import type { StepBudget } from "./ledger.ts";
import { fullOutput, leastOutput, type ModelCall } from "./model-call.ts";
import { overCeiling, type Refusal, type Wait } from "./refusal.ts";

export interface ModelMoment extends Moment {
  /** How many calls want the same room now, this one included. Undefined when not yet counted. */
  contenders?: number | undefined;
}

/** The call would take much of what is left. Count the calls that start with it, then ask again. */
export interface Gather {
  type: "gather";
}

/** A cap up to this was probably chosen for the call, which waits for all of it. A larger one is probably a default. */
const MEANT = 16_384;
/** Few replies are longer than this. */
const COMFORTABLE = { plain: 4096, reasoning: 8192 };
/** The least that a call gets in order to run beside others. OpenAI advises this much room for reasoning. */
const SHARED = { plain: 4096, reasoning: 25_000 };
/** A reply is left this many times the length of the longest like it. */
const LONGER = 1.5;
/** A lone call that must be capped gets this much, or half of what is left if that is more. */
const GENEROUS = { plain: 16_384, reasoning: 32_768 };
/** A cap above a model's limit is rejected. Where neither the limit nor the host's is known, caps stay under this. */
const MOST_MODELS_TAKE = { plain: 8000, reasoning: 16_384 };
/** A call goes out as written, without counting the calls that start with it, if this many like it fit. */
const ROOMY = 32;
/**
 * A request with no cap is held at its model's documented limit. When fewer than this many like it fit, that limit
 * is also written into the request, so that the reply cannot overspend if the maker has raised it.
 */
const TRUSTED = 4;
/** A call that does not fit ends its run once this share is spent. Before that, a smaller call may still follow. */
const USED_UP = 0.75;

function capFor(call: ModelCall, least: typeof SHARED, seen: number): number {
  const written = call.maxOutputTokens;
  if (written !== undefined && written <= MEANT) return written;
  return Math.min(fullOutput(call), Math.max(least[call.reasons ? "reasoning" : "plain"], seen));
}

/** A cap under which a call is still worth sending as if it were whole. */
export const comfortableOutput = (call: ModelCall): number => capFor(call, COMFORTABLE, 0);

/** The cap that a call would rather wait for than go below: what such replies really take. */
export const sharedOutput = (call: ModelCall): number =>
  capFor(
    call,
    SHARED,
    Math.ceil(Math.max(call.usual?.longest ?? 0, call.history?.longestOutput ?? 0) * LONGER),
  );

/** The cap that a lone call is given, where that fits. */
export const generousOutput = (call: ModelCall): number =>
  Math.min(fullOutput(call), GENEROUS[call.reasons ? "reasoning" : "plain"]);

/**
 * How many output tokens to hold for, per choice, leaving `kept` unused. While other calls are in flight, the call
 * waits for them rather than take a cap below `waitsFor`.
 */
export function chooseCap(
  budget: StepBudget,
  call: ModelCall,
  worst: WorstCase,
  { kept, waitsFor }: { kept: Readonly<Amount> | undefined; waitsFor: number },
  { mayWait, contenders }: ModelMoment,
): number | Wait | Gather | Refusal {
  const style = call.reasons ? "reasoning" : "plain";
  const full = fullOutput(call);
  if (fit(budget, worst, { kept, among: Math.max(ROOMY, contenders ?? 0) }).tokens >= full) return full;

  const least = leastOutput(budget.ledger, call);
  const written = call.maxOutputTokens;
  const shared = Math.max(sharedOutput(call), waitsFor);
  const now = fit(budget, worst, { kept });
  const settled = fit(budget, worst, { kept, settled: true });
  const crowded = settled.tokens > now.tokens;
  if (now.tokens < Math.max(shared, least) && crowded && settled.tokens >= least && mayWait) {
    return { type: "wait", account: now.account as Account };
  }
  if (now.tokens < least) {
    const { account, dimension } = settled.tokens < least ? settled : now;
    const { limit, spent, unconfirmed } = account as Account;
    const used = spent[dimension] + unconfirmed[dimension];
    const usedUp = settled.tokens < least && dimension !== RETRIES && used >= limit[dimension] * USED_UP;
    const severity = usedUp ? "ends" : "blocks";
    return overCeiling(account as Account, dimension, atCap(worst, least)[dimension], severity);
  }
  if (contenders === undefined && mayWait && now.tokens > shared && full > shared) return { type: "gather" };

  const among = contenders ?? 1;
  if (among === 1 && now.tokens >= full) return full;
  const fair = fit(budget, worst, { kept, among: Math.max(among, 2) }).tokens;
  const floor = Math.max(least, shared, among > 1 || crowded ? 0 : generousOutput(call));
  const cap = Math.min(now.tokens, Math.max(fair, floor));
  if (cap >= full) return full;
  // Some providers reject a cap that, with the input, would pass the context window.
  const inWindow = Math.max(least, (call.price?.contextWindow ?? Infinity) - call.inputTokens);
  return Math.min(
    cap,
    call.outputLimit ?? written ?? call.safeCap ?? MOST_MODELS_TAKE[style],
    written ?? inWindow,
  );
}

/** Whether a call that is held at its model's own limit should have that limit written into it. */
export function pinsLimit(
  budget: StepBudget,
  call: ModelCall,
  worst: WorstCase,
  { contenders = 1 }: ModelMoment,
): boolean {
  const { outputLimit, maxOutputTokens, leastOutputTokens, inputTokens, price } = call;
  if (maxOutputTokens !== undefined || outputLimit === undefined || leastOutputTokens >= outputLimit)
    return false;
  if (inputTokens + outputLimit > (price?.contextWindow ?? Infinity)) return false;
  const accounts = budget.accounts.filter((account) => !account.refills);
  return fit({ ...budget, accounts }, worst, { among: TRUSTED * contenders }).tokens < outputLimit;
}
