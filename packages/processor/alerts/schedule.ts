import { setTimeout as sleep } from "node:timers/promises";
import { log } from "../log.ts";
import { type AlertStore, StoreUnavailable } from "../store/index.ts";
import type { Alert } from "./alert.ts";
import { Alerts } from "./alerts.ts";
import { allSettings } from "./class-windows.ts";
import type { AlertSources } from "./evaluate.ts";

const TICK_MS = 1000;
/** A check waits this many times as long as the last one took, so alerts use about 0.3% of a core. */
const REST_FACTOR = 300;
const LONGEST_REST_MS = 30_000;
/** A stop waits no longer for a webhook or for the store. */
const STOP_WAIT_MS = 5000;
const CHECKS_PER_WINDOW = 10;

/** Checks the alerts and posts their messages until it is stopped. */
export function startAlerts(
  sources: AlertSources,
  alertStore: AlertStore,
): { open(): Alert[]; stop(): Promise<void> } {
  const alerts = new Alerts(sources, alertStore);
  let checkedUnder = sources.policy;
  let nextCheck = 0;
  let tookBefore = 0;
  let checking: Promise<void> | undefined;
  let claiming: Promise<void> | undefined;

  async function check(): Promise<void> {
    const started = performance.now();
    checkedUnder = sources.policy;
    const windows = allSettings(checkedUnder).map(({ windowMs }) => windowMs);
    const longestRest = Math.min(LONGEST_REST_MS, Math.min(...windows) / CHECKS_PER_WINDOW);
    await alerts.check(Date.now()).catch(report);
    const took = performance.now() - started;
    // One slow check, as when an alert fires and is explained, says nothing of the next.
    nextCheck = started + Math.min(longestRest, Math.min(took, tookBefore) * REST_FACTOR);
    tookBefore = took;
    checking = undefined;
    void alerts.deliver(Date.now());
  }

  /** The claim is renewed every tick, however long a check takes. */
  async function claim(): Promise<void> {
    const isLeader = await alerts.claim().catch(report);
    claiming = undefined;
    if (!isLeader) return;
    if (performance.now() >= nextCheck || sources.policy !== checkedUnder) checking ??= check();
    void alerts.deliver(Date.now());
  }

  async function finish(): Promise<void> {
    await claiming;
    await checking;
    await alerts.deliver(Date.now());
    await alertStore.release().catch(report);
  }

  const timer = setInterval(() => {
    claiming ??= claim();
  }, TICK_MS).unref();
  void alerts.claim().catch(report);

  return {
    open: () => alerts.open(),
    async stop() {
      clearInterval(timer);
      await Promise.race([finish(), sleep(STOP_WAIT_MS, undefined, { ref: false })]);
    },
  };
}

/** Whoever publishes runs has logged that the store is down. */
function report(error: unknown): void {
  if (!(error instanceof StoreUnavailable)) log.error("Could not check the alerts", { error });
}
