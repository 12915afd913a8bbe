import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { readEnd, readTime, writeEnd, writeTime } from "./read-time.ts";

describe("readTime", () => {
  const now = Date.parse("2027-03-10T15:30:00Z");

  it.each([
    ["24h", "2027-03-09T15:30"],
    [" 2 Days ago", "2027-03-08T15:30"],
    ["99999999999w", "1970-01-01T00:00"],
    ["-90m", "2027-03-10T14:00"],
    ["Yesterday", "2027-03-09T00:00"],
    ["This  week", "2027-03-08T00:00"],
    ["last month", "2027-02-01T00:00"],
    ["15 Dec 2026", "2026-12-15T00:00"],
    ["September 1st, 2026 09:05", "2026-09-01T09:05"],
    ["2027-02", "2027-02-01T00:00"],
    ["2027-01-31", "2027-01-31T00:00"],
    ["2027-01-31 09:05", "2027-01-31T09:05"],
    ["2027-01-31T09:05:00.000Z", "2027-01-31T09:05"],
    ["2027-01-01T01:00+05:30", "2026-12-31T19:30"],
    ["2027-01-31T09:00:00-0800", "2027-01-31T17:00"],
  ])("reads %s", (text, utc) => expect(readTime(text, now)).toBe(Date.parse(`${utc}Z`)));

  it.each([
    ["01/02/2027", /either way round/],
    ["2027-02-30", /no such date/],
    ["2027-01-01T25:00", /no such date/],
    ["31 Feb 2027", /no such date/],
    ["24", /24h/],
    ["3M", /30d/],
  ])("refuses %s", (text, message) => expect(() => readTime(text, now)).toThrow(message));

  it.each([
    ["2026-12-31", "2027-01-01T00:00"],
    ["31 Dec 2026", "2027-01-01T00:00"],
    ["Dec 2026", "2027-01-01T00:00"],
    ["2027-01", "2027-01-01T00:00"],
    ["2026-12-31 00:00", "2026-12-31T00:00"],
    ["yesterday", "2027-03-10T00:00"],
    ["last week", "2027-03-08T00:00"],
    ["24h", "2027-03-09T15:30"],
  ])("ends %s", (text, utc) => expect(readEnd(text, now)).toBe(Date.parse(`${utc}Z`)));

  it("reads back the ends of a period as it writes them, at midnight or not", () => {
    const hours = fc.integer({ min: 24, max: 1e6 }).map((count) => count * 3_600_000);
    fc.assert(
      fc.property(hours, (at) => readTime(writeTime(at)) === at && readEnd(writeEnd(at)) === at),
      { seed: 4, numRuns: 500 },
    );
  });

  it("reads back any time that it is given in ISO form", () => {
    const dates = fc.date({ min: new Date(0), max: new Date("2200-01-01"), noInvalidDate: true });
    fc.assert(
      fc.property(dates, (date) => readTime(date.toISOString()) === date.getTime()),
      { seed: 4 },
    );
  });
});
