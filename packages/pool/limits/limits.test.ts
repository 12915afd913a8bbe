import fc from "fast-check";
import { expect, test } from "vitest";
import { parsePolicy } from "../../core/index.ts";
import { Counters } from "./counters.ts";
import { windowAt } from "./windows.ts";

test.each([
  ["week", "UTC", "2027-01-07T12:00Z", "2027-01-04T00:00Z", "2027-01-11T00:00Z"],
  ["week", "America/New_York", "2027-01-11T04:59Z", "2027-01-04T05:00Z", "2027-01-11T05:00Z"],
  [604_800_000, "Europe/Berlin", "2027-01-08T12:00Z", "2027-01-07T00:00Z", "2027-01-14T00:00Z"],
  ["month", "UTC", "2027-01-31T23:59:59.999Z", "2027-01-01T00:00Z", "2027-02-01T00:00Z"],
  ["month", "UTC", "2028-02-29T00:00Z", "2028-02-01T00:00Z", "2028-03-01T00:00Z"],
  ["month", "Pacific/Auckland", "2026-12-31T11:00Z", "2026-12-31T11:00Z", "2027-01-31T11:00Z"],
  ["month", "Europe/Berlin", "2027-03-15T00:00Z", "2027-02-28T23:00Z", "2027-03-31T22:00Z"],
  ["day", "Europe/Berlin", "2027-03-28T12:00Z", "2027-03-27T23:00Z", "2027-03-28T22:00Z"],
  ["day", "Europe/Berlin", "2027-10-31T12:00Z", "2027-10-30T22:00Z", "2027-10-31T23:00Z"],
  // That day had no midnight there.
  ["day", "America/Sao_Paulo", "2018-11-04T12:00Z", "2018-11-04T03:00Z", "2018-11-05T02:00Z"],
  ["hour", "Europe/Berlin", "2027-10-31T01:30Z", "2027-10-31T01:00Z", "2027-10-31T02:00Z"],
  ["hour", "Asia/Kathmandu", "2027-01-01T00:00Z", "2026-12-31T23:15Z", "2027-01-01T00:15Z"],
])("the %s in %s at %s", (window, zone, now, start, end) => {
  expect(windowAt(window, zone, Date.parse(now))).toEqual({ start: Date.parse(start), end: Date.parse(end) });
});

test("windows follow one another with no gap", () => {
  const zones = fc.constantFrom("Europe/London", "America/Santiago", "Australia/Lord_Howe", "America/Havana");
  const times = fc.integer({ min: 1.79e12, max: 1.9e12 });
  fc.assert(
    fc.property(fc.constantFrom("day", "week", "month"), zones, times, (window, zone, now) => {
      const { start, end } = windowAt(window, zone, now);
      return start <= now && now < end && windowAt(window, zone, end).start === end;
    }),
    { seed: 1, numRuns: 50 },
  );
});

const countersOf = (text, subjects) =>
  new Counters(parsePolicy(text, "p.yaml")).of(subjects, Date.parse("2027-01-02T12:00Z"));

test("a name beats a pattern, and the first pattern beats later ones", () => {
  const text =
    'limits: { per: tenant, usd: 200, window: Monthly, overrides: { "trial-*": 5, "*-x": 7, trial-vip: $1k, us: off } }';
  const amounts = ["trial-x", "a-x", "trial-vip", "us", "other"].map(
    (tenant) => countersOf(text, { tenant })[0].usd / 1e9,
  );
  expect(amounts).toEqual([5, 7, 1000, Infinity, 200]);
});

test("a day in UTC has the key that 0.2.0 gives 1d, and limits on the same spend are one counter", () => {
  const text = "limits: [{ per: tenant, usd: 9, window: day }, { per: tenant, usd: 4, window: 1d }]";
  expect(countersOf(text, { tenant: "acme" })).toMatchObject([
    { key: "limit:tenant:86400000:20820:acme", usd: 4e9 },
  ]);
});

test.each([
  ["limits: { per: user, usd: 1, window: year }", "Write hour, day, week or month"],
  ["limits: { per: user, usd: 1, window: 1 month }", "Write hour, day, week or month"],
  ["limits: { per: user, usd: 1, window: day, warnAt: 80 }", "Write 80% or 0.8"],
  ["timezone: Berlin", "is no time zone"],
  ["pool: redis://cache", "write memory, or keys"],
  ["defaults: { exhaustedMessage: { limit: Sorry } }", "Did you mean limits?"],
])("%s is refused", (text, message) => expect(() => parsePolicy(text, "p.yaml")).toThrow(message));
