import type { RunSummary, ShadowFinding } from "../../../core/index.ts";

/** A finding as a text that runs can be grouped by, such as `stopped usd`. It is empty for a run with none. */
export const shadowLabel = ({ shadow }: RunSummary): string =>
  shadow ? `${shadow.outcome} ${shadow.cause}` : "";

export function readShadowLabel(label: string): Pick<ShadowFinding, "outcome" | "cause"> {
  const outcome = label.startsWith("stopped") ? "stopped" : "degraded";
  return { outcome, cause: label.slice(outcome.length + 1) };
}
