// Times are epoch milliseconds, and days and months are those of UTC.
export const DAY_MS = 86_400_000;

export const dateOf = (time: number): string => new Date(time).toISOString().slice(0, 10);

export const dayStart = (time: number): number => Math.floor(time / DAY_MS) * DAY_MS;

/** The first moment of the month in which a time lies, or of one so many months later. */
export function monthStart(time: number, later = 0): number {
  const date = new Date(time);
  return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + later);
}
