import { randomUUID } from "node:crypto";
import { toNanos } from "../../core/index.ts";
import { Pause } from "../run/pause.ts";
import type { Run } from "../run/run.ts";
import type { Parts } from "./parts.ts";
import { handleOf, type RunHandle } from "./run-handle.ts";

type Grant = { usd: number } | undefined;

/**
 * Decides whether a run that has reached its `usd` ceiling gets more. Return the dollars to add, or nothing to have
 * the run finish with what it has. A grant does not raise a tenant's limit.
 *
 * @example
 * await withRun({ onCeiling: async (run) => ((await approved(run.spent)) ? { usd: 2 } : undefined) }, work);
 */
export type OnCeiling = (run: RunHandle) => Grant | PromiseLike<Grant>;

/** Makes a run wait for `onCeiling` where it would be made to answer. */
export function askAtCeiling(parts: Parts, run: Run, onCeiling: OnCeiling): void {
  const { runtime, pools, control } = parts;
  const pause = run.feature(Pause);
  const ask = async () => {
    const { until } = pause;
    const usd = await usdFrom(() => onCeiling(handleOf(parts, run))).catch((error) => {
      runtime.warnings.once("onCeiling", `onCeiling failed, so its run gets no more. ${error}`);
      return 0;
    });
    if (usd > 0)
      await control.grant(run, { id: randomUUID(), usd, origin: "onCeiling", at: new Date().toISOString() });
    // Otherwise this pause has ended already, and the run may be in a later one.
    else if (pause.until === until) pause.decline();
  };
  // It is called outside the run, since a model call that it made inside would wait in the same pause.
  control.asksWith(run, () => void pools.ticker.outsideRuns(() => Promise.resolve().then(ask)));
}

async function usdFrom(ask: () => ReturnType<OnCeiling>): Promise<number> {
  const grant = await ask();
  if (!grant) return 0;
  if (Number.isFinite(grant.usd) && grant.usd >= 0) return toNanos(grant.usd);
  throw new TypeError(`It must give { usd: 2 } or nothing, not ${JSON.stringify(grant)}.`);
}
