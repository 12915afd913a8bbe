import { toUsd, USD } from "../../../core/index.ts";
import type { OpenRun } from "../../../pool/index.ts";
import { ownPauseEnd } from "../../run/pause.ts";
import type { Run } from "../../run/run.ts";

/** Whether `runledger runs` shows it. A child run is shown only while it waits for a grant of its own. */
export const isListed = (run: Run): boolean =>
  !run.ledger.ended && (ownPauseEnd(run) !== undefined || (run.isOpen && !run.parent?.ledger.enforced));

export function describeOpenRun(run: Run): OpenRun {
  const { id, traceId, labels, ledger, parent, remoteParent } = run;
  const ceiling = ledger.account.limit[USD];
  const until = ownPauseEnd(run);
  return {
    runId: id,
    traceId,
    parentRunId: parent?.id ?? remoteParent?.lease?.runId,
    taskClass: labels.taskClass,
    tenant: labels.tenant,
    user: labels.user,
    usd: run.spent.usd,
    ceilingUsd: ceiling === Infinity ? undefined : toUsd(ceiling),
    state: until === undefined ? "open" : "paused",
    startedAt: new Date(ledger.startedAt).toISOString(),
    pausedUntil: until === undefined ? undefined : new Date(until).toISOString(),
  };
}
