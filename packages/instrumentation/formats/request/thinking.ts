import type { ModelTraits } from "../facts/models.ts";
import { exactly, type Patch } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";

/** Claude's least thinking budget. The output cap must be above it. */
export const LEAST_THINKING_BUDGET = 1024;

/**
 * A thinking budget that leaves room for an answer under `cap`. Undefined if the one written is already
 * below the cap: any change to it empties the prompt cache.
 */
export function budgetUnder(cap: number, budget: Json | undefined, least = LEAST_THINKING_BUDGET) {
  const written = budget?.number ?? 0;
  return written < cap || written <= least ? undefined : Math.max(least, Math.floor(cap / 2));
}

/** Another model is sure to take only the efforts low, medium and high. Undefined if it is one of them. */
export function commonEffort(effort: string | undefined): string | undefined {
  if (effort === "none" || effort === "minimal") return "low";
  return effort === "xhigh" || effort === "max" ? "high" : undefined;
}

/** The versions of Claude that brought adaptive thinking, and that dropped budgets and sampling settings. */
const ADAPTIVE_SINCE = 4.6;
const NO_BUDGET_SINCE = 4.7;
const THINKING_SINCE = 3.7;

const takesBudget = ({ claude }: ModelTraits) =>
  !claude || (claude >= THINKING_SINCE && claude < NO_BUDGET_SINCE);

export const takesSampling = ({ claude }: ModelTraits): boolean => claude < NO_BUDGET_SINCE;

// The functions below take the object that holds Claude's `thinking`: the body, or Bedrock's extra fields.

/** What Claude's `thinking` setting, if there is one, says of a request. */
export function claudeThinking(fields: Json | undefined): { reasons?: boolean; leastOutputTokens?: number } {
  const type = fields?.get("thinking")?.text("type");
  if (type === "enabled") return { reasons: true, leastOutputTokens: LEAST_THINKING_BUDGET + 1 };
  return type ? { reasons: type !== "disabled" } : {};
}

/** The change to `thinking` that a cap calls for. Under the least budget it has to go. */
export function thinkingUnder(cap: number, fields: Json | undefined, model: ModelTraits) {
  const budget = fields?.get("thinking")?.get("budget_tokens");
  if (!budget || !takesBudget(model)) return undefined;
  return cap <= LEAST_THINKING_BUDGET ? null : { budget_tokens: budgetUnder(cap, budget) };
}

/** Removes or restates the settings that another version of Claude would reject. */
export function thinkingFor(model: ModelTraits, fields: Json | undefined): Patch {
  if (!model.claude) return {};
  const type = fields?.get("thinking")?.text("type");
  const written = fields?.get("output_config")?.text("effort");
  const effort = written && { effort: model.claude < ADAPTIVE_SINCE ? null : commonEffort(written) };
  const patch: Patch = { output_config: effort || undefined };
  if (!takesSampling(model)) {
    const thinking =
      type === "enabled" ? exactly({ type: "adaptive" }) : type === "adaptive" ? undefined : null;
    return { ...patch, thinking, temperature: null, top_p: null, top_k: null };
  }
  const taken =
    type === "enabled" ? takesBudget(model) : type === "adaptive" && model.claude >= ADAPTIVE_SINCE;
  return { ...patch, thinking: taken ? undefined : null };
}
