import { DAY_MS, monthStart } from "../questions/index.ts";

/** A length of period, in UTC. */
export type Grain = "month" | "day" | "hour";

export const GRAIN_MS = { day: DAY_MS, hour: DAY_MS / 24 };

/** The start of the period that holds a time, or of one so many later. */
export const startOf = (grain: Grain, time: number, later = 0): number =>
  grain === "month"
    ? monthStart(time, later)
    : (Math.floor(time / GRAIN_MS[grain]) + later) * GRAIN_MS[grain];
