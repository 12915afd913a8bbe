import type { RetentionSetting } from "../core/index.ts";
import { log } from "./log.ts";
import { type RunStore, StoreUnavailable } from "./store/index.ts";

const EVERY_MS = 60_000;

/** Deletes what has expired, now and from time to time. The function returned stops that. */
export function keepExpiring(store: RunStore, setting: RetentionSetting): () => void {
  let busy = false;
  async function expire(): Promise<void> {
    if (busy) return;
    busy = true;
    await store.expire(setting, Date.now()).catch((error) => {
      if (!(error instanceof StoreUnavailable)) log.error("cannot delete expired runs", { error });
    });
    busy = false;
  }
  void expire();
  const timer = setInterval(
    expire,
    Math.min(EVERY_MS, setting.totalsMs ?? Infinity, setting.stepsMs ?? Infinity),
  );
  return () => clearInterval(timer);
}
