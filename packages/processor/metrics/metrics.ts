import type { Policy } from "../../core/index.ts";
import type { Alert, OpenRun } from "../alerts/index.ts";
import { log } from "../log.ts";
import type { Cursor, Store } from "../store/index.ts";
import { Counters, type SavedCounters } from "./counters.ts";
import { COUNTERS } from "./families.ts";
import { alertGauges, openRunGauges, windowGauges } from "./gauges.ts";

/** The saved figures follow the order of `COUNTERS`, so a new measure or series goes at the end of its list. */
const STATE_KEY = "metrics";

interface Saved {
  cursor: Cursor;
  totals: SavedCounters[];
}

interface MetricsOptions {
  /** The runs that this replica recorded, even if it shares a store: Prometheus adds the replicas up. */
  store: Store;
  /** Read at each scrape, since it can be reloaded. */
  policy: Policy;
  openRuns(): Iterable<OpenRun>;
  openAlerts(): Alert[];
  now?(): number;
}

/**
 * Each scrape counts what the store has gained and lost since the last one, and saves the counts beside
 * their place in the store's history. So storing a run costs nothing here, and a crash loses nothing.
 */
export function createMetrics(options: MetricsOptions) {
  const { store, openRuns, openAlerts, now = Date.now } = options;
  const saved = store.state<Saved>(STATE_KEY);
  let cursor = saved?.cursor ?? { run: 0, removal: 0 };
  const counters = (Object.keys(COUNTERS) as (keyof typeof COUNTERS)[]).map(
    (label, index) =>
      new Counters(label, {
        measures: COUNTERS[label],
        limit: options.policy.processor.maxLabelValues,
        reserved: (name) => label === "taskClass" && options.policy.names(name),
        saved: saved?.totals[index],
      }),
  );
  const { cap } = counters[0] as Counters;

  function catchUp(): void {
    const changes = store.changesSince(cursor);
    cursor = changes.cursor;
    if (changes.added.size + changes.removed.size === 0) return;
    for (const each of counters) each.update(changes, now());
    try {
      store.setState(STATE_KEY, { cursor, totals: counters });
    } catch (error) {
      // A full disk is when metrics are needed most. A restart recounts from the last saved cursor.
      log.warn("Could not save the metrics' counts", { error });
    }
  }

  return {
    /** The text for `/metrics`. */
    render(): string {
      const { policy } = options;
      catchUp();
      return [
        ...counters.map((each) => each.render()),
        windowGauges(store, { policy, cap, now: now() }),
        openRunGauges(openRuns(), cap, now()),
        alertGauges(openAlerts(), policy, cap),
      ].join("");
    },
  };
}
