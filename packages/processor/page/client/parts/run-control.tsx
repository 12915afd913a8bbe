import { toNanos } from "../../../../core/money.ts";
import type { RunControlView } from "../../../control/index.ts";
import { useApi } from "../api.ts";
import { formatMoney, formatTime } from "../format.ts";
import { ActionsAreOff, RunActions } from "./actions.tsx";

/** What can be done to a run, while some process is working on it. */
export function RunControl({ runId }: { runId: string }) {
  const { run, canAct } = useApi<RunControlView>("control/run", { run: runId }).data ?? {};
  if (!run) return null;
  return (
    <section class="card action" aria-label="Control">
      <p>
        {run.pausedUntil
          ? `This run is paused, and waits for a grant until ${formatTime(Date.parse(run.pausedUntil))} UTC.`
          : "This run is at work now."}
        {run.ceilingUsd !== undefined && ` Its ceiling is ${formatMoney(toNanos(run.ceilingUsd))}.`}
      </p>
      {canAct ? <RunActions {...run} /> : <ActionsAreOff />}
    </section>
  );
}
