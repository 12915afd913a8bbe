import { readLongDuration } from "../../core/index.ts";

const DAY_MS = 86_400_000;
const DATE_TIME =
  /^(\d{4}-\d\d)(-\d\d)?(?:[t ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))? ?(?:z|utc|([+-]\d\d):?(\d\d)?)?$/;
const FORMS = "a date (2027-01-31), a time (2027-01-31T09:00Z) or how long ago (90m, 24h, 30d)";

/** Epoch milliseconds. A date or time with no zone is in UTC, as the days of `--by day` are. */
export function readTime(written: string, now = Date.now()): number {
  const text = written.trim().toLowerCase();
  const midnight = now - (now % DAY_MS);
  if (text === "now") return now;
  if (text === "today") return midnight;
  if (text === "yesterday") return midnight - DAY_MS;

  const [, month, day = "-01", time = "00:00", zoneHours = "+00", zoneMinutes = "00"] =
    DATE_TIME.exec(text) ?? [];
  if (month) {
    const at = Date.parse(`${month}${day}T${time}${zoneHours}:${zoneMinutes}`);
    // Date takes 30 February for a day in March.
    if (Number.isNaN(at) || !new Date(month + day).toISOString().startsWith(month)) {
      throw new Error("There is no such date or time.");
    }
    return at;
  }
  if (/^\d\d?[./-]\d\d?[./-]\d+/.test(text))
    throw new Error("Its day and month could be either way round. Write YYYY-MM-DD.");
  try {
    return Math.max(0, now - readLongDuration(written.trim().replace(/^-| ago$/gi, "")));
  } catch {
    throw new Error(`Write ${FORMS}.`);
  }
}
