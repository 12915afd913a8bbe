import type { RunSummary } from "../../../core/index.ts";
import { log } from "../../log.ts";
import { highest, type OpenFilter, type Replica, type RunStore } from "../questions/index.ts";
import { expire } from "./expiry.ts";
import { hasIdPrefix } from "./id-prefix.ts";
import { rewrite } from "./rewrite.ts";
import { snapshotOf } from "./snapshot.ts";
import type { Store } from "./store.ts";

const ALERTS = "alerts";

/** The store of a lone processor. Its runs are those that it records, so there is nothing to copy. */
export function embeddedStore(store: Store): RunStore {
  let replica: Replica | undefined;
  return {
    read: (ask) => ask(snapshotOf([store])),
    async publish(from) {
      replica = from;
    },
    reprice: (filter, reprice) => rewrite(store, filter, reprice),
    expire: (setting, now) => expire(store, setting, now),
    async openRuns(filter, limit) {
      const open = [...(replica?.openRuns() ?? [])].filter(passes(filter));
      const costs = Float64Array.from(open, (run) => run.cost);
      return {
        count: open.length,
        dearest: Array.from(highest(costs, limit), (at) => open[at] as RunSummary),
      };
    },
    openRunsOf: async (traceId) => replica?.openRunsOf(traceId) ?? [],
    alertStore: () => ({
      claim: async () => 0,
      load: async () => store.state(ALERTS),
      async save(state) {
        try {
          store.setState(ALERTS, state);
        } catch (error) {
          // Alerts still go out on a full disk.
          log.warn("Could not save the alerts", { error });
        }
        return true;
      },
      release: async () => {},
    }),
    close: async () => store.close(),
  };
}

function passes(filter: OpenFilter): (run: RunSummary) => boolean {
  const { leastCost = 0, startedBefore = Infinity, idPrefix, ...labels } = filter;
  const wanted = Object.entries(labels).filter(([, value]) => value !== undefined);
  return (run) =>
    run.cost >= leastCost &&
    run.startedAt < startedBefore &&
    (!idPrefix || hasIdPrefix(run, idPrefix)) &&
    wanted.every(([label, value]) => run[label as keyof RunSummary] === value);
}
