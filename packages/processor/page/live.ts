import type { Policy } from "../../core/index.ts";
import { type Alert, runsBehind } from "../alerts/index.ts";
import type { RunStore } from "../store/index.ts";
import { openFilter } from "./query.ts";
import { rowOf } from "./run-row.ts";

export interface LiveSources {
  policy: Policy;
  openAlerts(): Alert[];
  store: Pick<RunStore, "openRuns">;
  /** Where spans are taken, for the empty page to name. */
  intake(): { http: string; grpc: string; needsToken: boolean };
}

const OPEN_RUNS = 5;

export type LiveView = Awaited<ReturnType<typeof liveView>>;

/** What is going on now. Of the filters, only the class narrows the alerts. */
export async function liveView({ policy, openAlerts, store, intake }: LiveSources, query: URLSearchParams) {
  const filter = openFilter(query);
  const open = await store.openRuns(filter, OPEN_RUNS);
  return {
    alerts: openAlerts()
      .filter(({ taskClass }) => taskClass === (filter.taskClass ?? taskClass))
      .map((alert) => ({ ...alert, itsRuns: runsBehind(alert, policy.alertsFor(alert.taskClass)) })),
    openCount: open.count,
    dearestOpen: open.dearest.map(rowOf),
    traceUrl: policy.alertsFor(filter.taskClass).traceUrl,
    intake: intake(),
  };
}
