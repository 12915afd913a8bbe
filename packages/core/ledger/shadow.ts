import type { Nanos } from "../money.ts";
import type { RunRecord, ShadowFinding } from "../trajectory.ts";
import { REMARKS } from "./outcome.ts";
import { RUNGS } from "./rungs.ts";

/** What the reasons of a run in shadow mode come to. `exceeded` is "" if no ceiling is named. */
export function shadowVerdict(
  reasons: string[],
  exceeded: string,
): Omit<ShadowFinding, "atStake"> | undefined {
  if (reasons.includes("exhausted")) return { outcome: "stopped", cause: exceeded || "unknown" };
  const cause =
    RUNGS.findLast((rung) => reasons.includes(rung)) ?? reasons.find((reason) => !REMARKS.includes(reason));
  return cause ? { outcome: "degraded", cause } : undefined;
}

/** What a run spent on the steps that began once one of these reasons had changed its work. */
export function spentAfter(
  reasons: string[],
  { cost, steps, events }: Pick<RunRecord, "cost" | "steps" | "events">,
): Nanos {
  const first = events.find(({ name }) => reasons.includes(name) && !REMARKS.includes(name));
  if (!first) return 0;
  const before = steps.reduce((sum, step) => (step.startMs < first.atMs ? sum + step.cost : sum), 0);
  return Math.max(0, cost - before);
}
