import { CLAUDE_SINCE, LEAST_THINKING_BUDGET, type ModelTraits } from "../../../core/index.ts";
import { exactly, type Patch } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";
import { budgetUnder, nearestEffort } from "../request/thinking.ts";

// `fields` is the object that holds Claude's `thinking`: the body, or Bedrock's extra fields.

export const takesSampling = ({ claude }: ModelTraits): boolean => claude < CLAUDE_SINCE.noBudgetOrSampling;

const takesBudget = (model: ModelTraits) =>
  !model.claude || (model.claude >= CLAUDE_SINCE.thinking && takesSampling(model));

/** What Claude's `thinking` setting, if there is one, says of a request. */
export function claudeThinking(fields: Json | undefined): { reasons?: boolean; thinkingBudget?: number } {
  const type = fields?.get("thinking")?.text("type");
  if (type !== "enabled") return type ? { reasons: type !== "disabled" } : {};
  return { reasons: true, thinkingBudget: fields?.get("thinking")?.get("budget_tokens")?.number };
}

/** The change to `thinking` that a cap calls for. Under the least budget it has to go. */
export function thinkingUnder(
  cap: number,
  fields: Json | undefined,
  model: ModelTraits,
  writtenCap?: number,
) {
  const budget = fields?.get("thinking")?.get("budget_tokens")?.number;
  if (!budget || !takesBudget(model)) return undefined;
  return cap <= LEAST_THINKING_BUDGET ? null : { budget_tokens: budgetUnder(cap, budget, writtenCap) };
}

/** The `thinking` to send to another version of Claude, and whether it will then think. */
function thinkingOn(
  model: ModelTraits,
  type: string | undefined,
  reasoned: boolean,
): [Patch[string], boolean] {
  if (!reasoned) {
    if (model.alwaysThinks) return [null, true];
    return [model.reasons ? exactly({ type: "disabled" }) : null, false];
  }
  if (type === "enabled" && takesBudget(model)) return [undefined, true];
  if (type === "enabled" && !takesSampling(model)) return [exactly({ type: "adaptive" }), true];
  const adapts = type === "adaptive" && model.claude >= CLAUDE_SINCE.adaptiveThinking;
  return adapts ? [undefined, true] : [null, model.reasons];
}

/** Removes or restates the settings that another version of Claude would reject. */
export function thinkingFor(model: ModelTraits, fields: Json | undefined, reasoned: boolean) {
  if (!model.claude) return { patch: {} as Patch, reasons: model.reasons };
  const [thinking, reasons] = thinkingOn(model, fields?.get("thinking")?.text("type"), reasoned);
  const wanted = reasons && !reasoned ? "low" : fields?.get("output_config")?.text("effort");
  const effort = wanted && (model.claude < CLAUDE_SINCE.adaptiveThinking ? null : nearestEffort(wanted));
  const sampling = takesSampling(model) ? {} : { temperature: null, top_p: null, top_k: null };
  const patch: Patch = { thinking, output_config: wanted ? { effort } : undefined, ...sampling };
  return { patch, reasons };
}
