import type { Policy, RunRecord, RunSummary } from "../../core/index.ts";
import { type Alert, runsBehind } from "../alerts/index.ts";
import { highest } from "../analyse/index.ts";
import { labelFilter } from "./query.ts";
import { rowOf } from "./run-row.ts";

export interface LiveSources {
  policy: Policy;
  openAlerts(): Alert[];
  openRuns(): Iterable<RunSummary>;
  /** The open runs of one trace, with their steps so far. */
  openRunsOf(traceId: string): RunRecord[];
  /** Where spans are taken, for the empty page to name. */
  intake(): { http: string; grpc: string; needsToken: boolean };
}

const OPEN_RUNS = 5;

export type LiveView = ReturnType<typeof liveView>;

/** What only the running processor knows. Time does not narrow it, and only the class narrows the alerts. */
export function liveView({ policy, openAlerts, openRuns, intake }: LiveSources, query: URLSearchParams) {
  const filter = labelFilter(query);
  const wanted = Object.entries(filter) as [keyof typeof filter, string][];
  const open = [...openRuns()].filter((run) => wanted.every(([label, value]) => run[label] === value));
  const costs = Float64Array.from(open, (run) => run.cost);
  return {
    alerts: openAlerts()
      .filter(({ taskClass }) => taskClass === (filter.taskClass ?? taskClass))
      .map((alert) => ({ ...alert, itsRuns: runsBehind(alert, policy.alertsFor(alert.taskClass)) })),
    openCount: open.length,
    dearestOpen: Array.from(highest(costs, OPEN_RUNS), (at) => rowOf(open[at] as RunSummary)),
    traceUrl: policy.alertsFor(filter.taskClass).traceUrl,
    intake: intake(),
  };
}
