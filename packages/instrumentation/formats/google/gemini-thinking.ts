import type { ModelTraits } from "../../../core/index.ts";

/** Up to this a budget asks for little thinking, as the low level does. */
const LOW_BUDGET = 2048;
const BUDGET_OF_LEVEL: Record<string, number> = { minimal: 0, low: LOW_BUDGET / 2 };

/** The budget that a request asks for, by a figure or by a level. Undefined if it leaves that to the model. */
export function budgetAsked(budget: number | undefined, level: string | undefined, reasons: boolean) {
  if (!reasons) return 0;
  return budget !== undefined && budget >= 0 ? budget : BUDGET_OF_LEVEL[level?.toLowerCase() ?? ""];
}

/** The nearest that another model takes. Empty for its default. */
export function thinkingOn(
  target: ModelTraits,
  asked: number | undefined,
): { budget?: number; level?: string } {
  if (asked === undefined || !target.reasons) return {};
  const range = target.thinkingBudgets;
  if (!range) return asked <= LOW_BUDGET ? { level: "low" } : {};
  return { budget: asked === 0 && range.off ? 0 : Math.min(Math.max(asked, range.least), range.most) };
}
