import type { Account } from "./account.ts";
import type { Moment } from "./admit-tool.ts";
import { type Amount, atCap, RETRIES, type WorstCase } from "./amount.ts";
import { fit } from "./fit.ts";
import type { Standing } from "./ledger.ts";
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

/** A cap up to this is taken as meant, so the call waits for all of it. A larger one is a default. */
const MEANT = 16_384;
/** Few replies are longer than this. */
const COMFORTABLE = { plain: 4096, reasoning: 8192 };
/** The least that a call gets in order to run beside others. OpenAI advises this much room for reasoning. */
const SHARED = { plain: 4096, reasoning: 25_000 };
/** A reply is left this many times the length of the longest like it. */
const LONGER = 1.5;
/** A lone call that must be capped gets this much, or half of what is left if that is more. */
const GENEROUS = { plain: 16_384, reasoning: 32_768 };
/** A cap above a model's limit is rejected. A model whose limit we lack takes this, unless its host is known not to. */
const MOST_MODELS_TAKE = { plain: 8000, reasoning: 16_384 };
/** The budget is roomy for a call if this many like it fit. */
const ROOMY = 32;
/** With room for fewer like it, a call with no cap is given its model's limit, in case that has changed. */
const TRUSTED = 4;
/** With less than this share spent, a call that does not fit is too large, and a smaller one may follow. */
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

/** How many output tokens to hold for, per choice, leaving `kept` unused. It would wait for `waitsFor` at least. */
export function chooseCap(
  standing: Standing,
  call: ModelCall,
  worst: WorstCase,
  { kept, waitsFor }: { kept: Readonly<Amount> | undefined; waitsFor: number },
  { mayWait, contenders }: ModelMoment,
): number | Wait | Gather | Refusal {
  const style = call.reasons ? "reasoning" : "plain";
  const full = fullOutput(call);
  if (fit(standing, worst, { kept, among: Math.max(ROOMY, contenders ?? 0) }).tokens >= full) return full;

  const least = leastOutput(standing.ledger, call);
  const written = call.maxOutputTokens;
  const shared = Math.max(sharedOutput(call), waitsFor);
  const now = fit(standing, worst, { kept });
  const settled = fit(standing, worst, { kept, settled: true });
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
  const fair = fit(standing, worst, { kept, among: Math.max(among, 2) }).tokens;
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
  standing: Standing,
  call: ModelCall,
  worst: WorstCase,
  { contenders = 1 }: ModelMoment,
): boolean {
  const { outputLimit, maxOutputTokens, leastOutputTokens, inputTokens, price } = call;
  if (maxOutputTokens !== undefined || outputLimit === undefined || leastOutputTokens >= outputLimit)
    return false;
  if (inputTokens + outputLimit > (price?.contextWindow ?? Infinity)) return false;
  const accounts = standing.accounts.filter((account) => !account.refills);
  return fit({ ...standing, accounts }, worst, { among: TRUSTED * contenders }).tokens < outputLimit;
}
