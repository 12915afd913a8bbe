import type { RunSummary } from "../../../core/index.ts";

/** A ceiling such as `limits.tenant` counts under its first word. The store keeps a cause as its place here, so a new one goes last. */
const CAUSES = [
  ...["other", "usd", "tokens", "toolCalls", "wallClock", "limits", "loops", "unpriced"],
  ...["drop_tools", "skip_reflection", "cheaper_model", "final_answer"],
  ...["loop", "step_refused", "output_cut", "unverified", "child_exhausted"],
];

/** What shadow mode can find, in few enough kinds for a metric's labels. */
export const SHADOW_KINDS = CAUSES.flatMap((cause) =>
  ["degraded", "stopped"].map((outcome) => ({ outcome, cause })),
);

/** One more than its place in `SHADOW_KINDS`; 0 for a run with no finding. */
export function shadowCode({ shadow }: RunSummary): number {
  if (!shadow) return 0;
  const cause = Math.max(0, CAUSES.indexOf(shadow.cause.split(".", 1)[0] as string));
  return 2 * cause + (shadow.outcome === "stopped" ? 2 : 1);
}
