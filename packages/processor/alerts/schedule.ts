import { log } from "../log.ts";
import type { Alert } from "./alert.ts";
import { Alerts } from "./alerts.ts";
import { allSettings } from "./class-windows.ts";
import type { AlertSources } from "./evaluate.ts";

const TICK_MS = 1000;
/** A check waits this many times as long as the last one took, so alerts use about 0.3% of a core. */
const REST_FACTOR = 300;
const LONGEST_REST_MS = 30_000;
const CHECKS_PER_WINDOW = 10;

/** Checks the alerts and posts their messages until it is stopped. */
export function startAlerts(sources: AlertSources): { open(): Alert[]; stop(): Promise<void> } {
  const alerts = new Alerts(sources);
  const windows = allSettings(sources.policy).map(({ windowMs }) => windowMs);
  const longestRest = Math.min(LONGEST_REST_MS, Math.min(...windows) / CHECKS_PER_WINDOW);
  let nextCheck = 0;
  let tookBefore = 0;
  const timer = setInterval(() => {
    const started = performance.now();
    if (started >= nextCheck) {
      try {
        alerts.check(Date.now());
      } catch (error) {
        log.error("Could not check the alerts", { error: (error as Error).message });
      }
      const took = performance.now() - started;
      // One slow check, as when an alert fires and is explained, says nothing of the next.
      nextCheck = started + Math.min(longestRest, Math.min(took, tookBefore) * REST_FACTOR);
      tookBefore = took;
    }
    void alerts.deliver(Date.now());
  }, TICK_MS).unref();

  return {
    open: () => alerts.open(),
    stop() {
      clearInterval(timer);
      return alerts.deliver(Date.now());
    },
  };
}
