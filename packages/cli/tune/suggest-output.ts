import { type ClassSuggestion, ceilingValue } from "../../processor/index.ts";
import { totalsJson } from "./replay-output.ts";

export const suggestionJson = ({
  taskClass,
  runs,
  basis,
  ceiling,
  chosen,
  curve,
  notes,
}: ClassSuggestion) => ({
  taskClass,
  runs,
  basis,
  ceilings: chosen ? { [ceiling]: ceilingValue(ceiling, chosen.limit) } : {},
  curve: curve.map(({ limit, kept, totals }) => ({
    [ceiling]: ceilingValue(ceiling, limit),
    kept,
    ...totalsJson(totals),
  })),
  notes,
});
