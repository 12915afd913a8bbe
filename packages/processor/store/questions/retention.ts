import { formatDuration, type RetentionSetting } from "../../../core/index.ts";
import { log } from "../../log.ts";
import { DAY_MS } from "./calendar.ts";

/** How long after a run was stored its totals and its steps are kept. `Infinity` is for ever. */
export interface Retention {
  totalsMs: number;
  stepsMs: number;
}

/** No 13 months are longer than 397 days. */
export const USUAL_RETENTION: Retention = { totalsMs: 397 * DAY_MS, stepsMs: 30 * DAY_MS };

/** JSON writes `Infinity` as null. */
export type SavedRetention = Record<keyof Retention, number | null>;

export const fromSaved = ({ totalsMs, stepsMs }: SavedRetention): Retention => ({
  totalsMs: totalsMs ?? Infinity,
  stepsMs: stepsMs ?? Infinity,
});

/** What the policy leaves unsaid stays as the store remembers it. Steps never outlast their run's totals. */
export function settleRetention(setting: RetentionSetting, remembered: Retention): Retention {
  const totalsMs = setting.totalsMs ?? Math.max(remembered.totalsMs, setting.stepsMs ?? 0);
  const settled = { totalsMs, stepsMs: Math.min(totalsMs, setting.stepsMs ?? remembered.stepsMs) };
  if (settled.totalsMs !== remembered.totalsMs || settled.stepsMs !== remembered.stepsMs) {
    log.info("retention changed", { from: inWords(remembered), to: inWords(settled) });
  }
  return settled;
}

const period = (ms: number) => (ms === Infinity ? "off" : formatDuration(ms));

const inWords = ({ totalsMs, stepsMs }: Retention) => ({ totals: period(totalsMs), steps: period(stepsMs) });

export function logDeletion(
  what: "runs" | "steps",
  facts: { store: string; runs: number; storedBefore: number; retention: Retention },
): void {
  if (facts.runs === 0) return;
  log.info(what === "runs" ? "deleted expired runs" : "deleted the steps of old runs", {
    ...facts,
    storedBefore: new Date(facts.storedBefore).toISOString(),
    retention: inWords(facts.retention),
  });
}
