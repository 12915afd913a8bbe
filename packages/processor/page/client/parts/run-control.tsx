import type { RunControlView } from "../../../control/index.ts";
import { useApi } from "../api.ts";
import { formatTime } from "../format.ts";
import { ActionsAreOff, RunActions } from "./actions.tsx";

/** What can be done to a run, while some process is working on it. */
export function RunControl({ runId }: { runId: string }) {
  const { run, canAct } = useApi<RunControlView>("control/run", { run: runId }).data ?? {};
  if (!run) return null;
  return (
    <section class="card action" aria-label="Control">
      {run.pausedUntil
        ? `It waits for a grant until ${formatTime(Date.parse(run.pausedUntil))} UTC.`
        : "It is running now."}
      {canAct ? <RunActions {...run} /> : <ActionsAreOff />}
    </section>
  );
}
