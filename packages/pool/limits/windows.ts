import type { Limit } from "../../core/index.ts";

/** Epoch milliseconds. `end` is the first moment of the next window. */
export interface Window {
  start: number;
  end: number;
}

const HOUR_MS = 3_600_000;
const DAY_MS = 86_400_000;
/** Longer than any month. */
const REACH_MS = 33 * DAY_MS;

/** Gives what the zone's clocks show at a time, as if that were UTC. */
function wallClockIn(timeZone: string): (time: number) => number {
  if (timeZone === "UTC") return (time) => time;
  const format = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  return (time) => {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(time)) ?? [];
    return time + (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  };
}

/** Each numbers the units of the calendar in order. The epoch was a Thursday, and a week starts on Monday. */
const NUMBERINGS = {
  day: (wall: number) => Math.floor(wall / DAY_MS),
  week: (wall: number) => Math.floor((wall / DAY_MS + 3) / 7),
  month: (wall: number) => new Date(wall).getUTCFullYear() * 12 + new Date(wall).getUTCMonth(),
};

/** The earliest time after `from` at which `holds` has become true. */
function firstAt(from: number, to: number, holds: (time: number) => boolean): number {
  let [low, high] = [from, to];
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (holds(middle)) high = middle;
    else low = middle;
  }
  return high;
}

/** The window that a time is in. Those of a duration start at the epoch, whatever the zone. */
export function windowAt(window: Limit["window"], timezone: string, now: number): Window {
  if (typeof window === "number") {
    const start = now - (now % window);
    return { start, end: start + window };
  }
  const wall = wallClockIn(timezone);
  if (window === "hour") {
    const start = now - (wall(now) % HOUR_MS);
    return { start, end: start + HOUR_MS };
  }
  // Searched for, since a day can have 23 or 25 hours, and can lack its midnight.
  const numberAt = (time: number) => NUMBERINGS[window](wall(time));
  const current = numberAt(now);
  return {
    start: firstAt(now - REACH_MS, now, (time) => numberAt(time) >= current),
    end: firstAt(now, now + REACH_MS, (time) => numberAt(time) > current),
  };
}
