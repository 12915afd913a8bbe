import { expect, it } from "vitest";
import { periodBefore, periodName } from "./period.ts";

const at = (text) => text && Date.parse(text);
const now = at("2027-03-31T12:00Z");

it.each([
  ["a week", "2027-03-08", "2027-03-15", "2027-03-01", "2027-03-08"],
  ["a month", "2027-02-01", "2027-03-01", "2027-01-01", "2027-02-01"],
  ["a quarter", "2026-10-01", "2027-01-01", "2026-07-01", "2026-10-01"],
  ["this month, past the length of the last", "2027-03-01", undefined, "2027-02-01", "2027-03-01"],
  ["this year", "2027-01-01", undefined, "2026-10-01", "2026-12-29T12:00Z"],
  ["a period that has not ended", "2027-03-30", "2027-04-09", "2027-03-28T12:00Z", "2027-03-30"],
])("finds the period before %s", (_, since, until, start, end) => {
  expect(periodBefore({ since: at(since), until: at(until) }, now)).toEqual({
    since: at(start),
    until: at(end),
  });
});

it("compares this month on the 2nd with the first days of the last, and all time with nothing", () => {
  expect(periodBefore({ since: at("2027-01-01") }, at("2027-01-02T06:00Z"))).toEqual({
    since: at("2026-12-01"),
    until: at("2026-12-02T06:00Z"),
  });
  expect(periodBefore({}, now)).toBeUndefined();
});

it("names a period by its first and last day", () => {
  expect(periodName({ since: at("2026-12-01"), until: at("2027-01-01") }, now)).toBe(
    "2026-12-01_to_2026-12-31",
  );
  expect(periodName({ since: at("2027-03-30T12:00Z") }, now)).toBe("2027-03-30T1200_to_2027-03-31");
});
