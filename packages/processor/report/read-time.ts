import { readLongDuration } from "../../core/index.ts";
import { DAY_MS, dateOf, dayStart, monthStart } from "../store/index.ts";

const DATE_TIME =
  /^(\d{4}-\d\d)(-\d\d)?(?:[t ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))? ?(?:z|utc|([+-]\d\d):?(\d\d)?)?$/;
const MONTHS = "january february march april may june july august september october november december".split(
  " ",
);
const DAY = String.raw`(?:(\d\d?)(?:st|nd|rd|th)?[,.]?[ -])?`;
const WORDED_DATE = new RegExp(String.raw`^${DAY}([a-z]{3,})[,.]?[ -]${DAY}(\d{4})(?:,?( .+))?$`);
const FORMS =
  "a date (2027-01-31, 31 Jan 2027), a time (2027-01-31T09:00Z), a period (this week) or how long ago (90m, 24h, 30d)";

/** A day, week, month or year lasts from `start` to just before `end`. For a moment they are the same. */
interface Stretch {
  start: number;
  end: number;
}

/** Epoch milliseconds. A date or time with no zone is in UTC, as the days of `--by day` are. */
export const readTime = (written: string, now = Date.now()): number => readStretch(written, now).start;

/**
 * The first moment that the page's `until` leaves out. A day or a named period is included whole. A month in figures is a
 * moment, so that January is from `2027-01` until `2027-02`.
 */
export const readEnd = (written: string, now = Date.now()): number => readStretch(written, now).end;

/** What `readTime` reads back as this time: a date, if it is at midnight. */
export const writeTime = (time: number): string =>
  time === dayStart(time) ? dateOf(time) : new Date(time).toISOString();

/** What `readEnd` reads back as this end: the last day, if it is at midnight. */
export const writeEnd = (end: number): string => writeTime(end === dayStart(end) ? end - DAY_MS : end);

function readStretch(written: string, now: number): Stretch {
  const text = written.trim().toLowerCase().replace(/\s+/g, " ");
  const known = namedPeriod(text, now) ?? wordedDate(text) ?? isoDate(text);
  if (known) return known;
  if (/^\d\d?[./-]\d\d?[./-]\d+/.test(text))
    throw new Error("Its day and month could be either way round. Write YYYY-MM-DD.");
  try {
    const at = Math.max(0, now - readLongDuration(written.trim().replace(/^-| ago$/gi, "")));
    return { start: at, end: at };
  } catch {
    throw new Error(`Write ${FORMS}.`);
  }
}

function namedPeriod(text: string, now: number): Stretch | undefined {
  if (text === "now") return { start: now, end: now };
  const date = new Date(now);
  const midnight = dayStart(now);
  const monday = midnight - ((date.getUTCDay() + 6) % 7) * DAY_MS;
  const starts = {
    day: (ahead: number) => midnight + ahead * DAY_MS,
    week: (ahead: number) => monday + ahead * 7 * DAY_MS,
    month: (ahead: number) => monthStart(now, ahead),
    year: (ahead: number) => Date.UTC(date.getUTCFullYear() + ahead, 0),
  };
  const [, which, unit = "day"] =
    /^(today|yesterday)$/.exec(text) ?? /^(this|last) (week|month|year)$/.exec(text) ?? [];
  if (!which) return undefined;
  const startOf = starts[unit as keyof typeof starts];
  const ahead = which === "today" || which === "this" ? 0 : -1;
  return { start: startOf(ahead), end: startOf(ahead + 1) };
}

/** `15 Dec 2026`, `December 15th, 2026 09:00` or `Dec 2026`. */
function wordedDate(text: string): Stretch | undefined {
  const [, dayBefore, name, day = dayBefore, year, time = ""] = WORDED_DATE.exec(text) ?? [];
  const month = name ? MONTHS.findIndex((each) => each.startsWith(name)) : -1;
  if (month < 0) return undefined;
  if (day) return isoDate(`${year}-${String(month + 1).padStart(2, "0")}-${day.padStart(2, "0")}${time}`);
  const start = Date.UTC(Number(year), month);
  return time ? undefined : { start, end: monthStart(start, 1) };
}

function isoDate(text: string): Stretch | undefined {
  const [, month, day, time, zoneHours = "+00", zoneMinutes = "00"] = DATE_TIME.exec(text) ?? [];
  if (!month) return undefined;
  const date = month + (day ?? "-01");
  const start = Date.parse(`${date}T${time ?? "00:00"}${zoneHours}:${zoneMinutes}`);
  // Date takes 30 February for a day in March.
  if (Number.isNaN(start) || !new Date(date).toISOString().startsWith(month)) {
    throw new Error("There is no such date or time.");
  }
  return { start, end: day && !time ? start + DAY_MS : start };
}
