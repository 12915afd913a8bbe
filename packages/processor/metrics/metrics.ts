import type { Policy } from "../../core/index.ts";
import type { Alert, OpenRun } from "../alerts/index.ts";
import { log } from "../log.ts";
import type { Cursor, Store } from "../store/index.ts";
import { TOTALS } from "./families.ts";
import { alertGauges, openRunGauges, windowGauges } from "./gauges.ts";
import { type SavedTotals, Totals } from "./totals.ts";

/** The saved figures follow the order of `TOTALS`, so a new measure or series goes at the end of its list. */
const STATE_KEY = "metrics";

interface Saved {
  cursor: Cursor;
  totals: SavedTotals[];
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
  const totals = (Object.keys(TOTALS) as (keyof typeof TOTALS)[]).map(
    (label, index) =>
      new Totals(label, {
        measures: TOTALS[label],
        limit: options.policy.processor.maxLabelValues,
        reserved: (name) => label === "taskClass" && options.policy.names(name),
        saved: saved?.totals[index],
      }),
  );
  const { cap } = totals[0] as Totals;

  function catchUp(): void {
    const changes = store.changesSince(cursor);
    cursor = changes.cursor;
    if (changes.added.size + changes.removed.size === 0) return;
    for (const each of totals) each.update(changes, now());
    try {
      store.setState(STATE_KEY, { cursor, totals });
    } catch (error) {
      // A full disk is when metrics are needed most. A restart recounts from the last saved cursor.
      log.warn("Could not save the metrics' counts", { error: (error as Error).message });
    }
  }

  return {
    /** The text for `/metrics`. */
    render(): string {
      const { policy } = options;
      catchUp();
      return [
        ...totals.map((each) => each.render()),
        windowGauges(store, { policy, cap, now: now() }),
        openRunGauges(openRuns(), cap, now()),
        alertGauges(openAlerts(), policy, cap),
      ].join("");
    },
  };
}
