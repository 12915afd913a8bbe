import { writeEnd, writeTime } from "../report/index.ts";
import { DAY_MS, dayStart, type Filter, monthStart } from "../store/index.ts";

const MINUTE_MS = 60_000;

/** Epoch milliseconds. `until` is not included. */
export interface Period {
  since: number;
  until: number;
}

/**
 * What a period is compared with: as long a time just before it. Whole months are compared with whole months, and a
 * month that has not ended with as much of the one before.
 */
export function periodBefore({ since, until }: Filter, now: number): Period | undefined {
  if (since === undefined) return undefined;
  const end = Math.min(until ?? now, now);
  const inMonths = since === monthStart(since) && (until === undefined || until === monthStart(until));
  if (!inMonths) return { since: since - (end - since), until: since };
  let months = 1;
  while (monthStart(since, months) < end) months++;
  const start = monthStart(since, -months);
  return { since: start, until: end === until ? since : Math.min(since, start + end - since) };
}

/** `2026-12-01_to_2026-12-31`, with the time of day where an end is not at midnight. */
export function periodName({ since, until }: Filter, now: number): string {
  const plain = (time: string) => time.slice(0, 16).replace(":", "");
  const start = since === undefined ? "start" : plain(writeTime(since));
  return `${start}_to_${plain(writeEnd(until ?? dayStart(now) + DAY_MS))}`;
}

/** The ends that a chart must reach, quiet or not. To the minute, so that a refresh seldom redraws it. */
export function chartedPeriod({ since, until = Infinity }: Filter, now: number): number[] {
  if (since === undefined) return [];
  return [Math.floor(since / MINUTE_MS) * MINUTE_MS, Math.ceil(Math.min(until, now) / MINUTE_MS) * MINUTE_MS];
}
