import { expect, it } from "vitest";
import { normal, seeded } from "../../../../test/support/spans.ts";
import { compareRuns } from "./compare.ts";
import { sideOf } from "./side.ts";

/** Log-normal costs around ten cents. */
function runs(random, count, { scale = 1, sigma = 1, rate = 0.8, ...more } = {}) {
  return Array.from({ length: count }, () => ({
    ...{ taskClass: "research", status: "ok", ceilings: { usd: 2e9 }, modelCalls: 4, unpricedCalls: 0 },
    cost: Math.round(1e8 * scale * Math.exp(sigma * normal(random))),
    success: random() < rate ? 1 : 0,
    ...more,
  }));
}
const compare = (a, b) => compareRuns({ a: sideOf(a), b: sideOf(b) }, { confidence: 0.99, tolerance: 0.05 });

function regressionRate(trials, make) {
  const random = seeded(1);
  return (
    Array.from({ length: trials }, () => compare(...make(random))).filter((each) => each.regression).length /
    trials
  );
}

it.each([
  [5, 5, 1],
  [30, 30, 1],
  [200, 200, 2],
  [15, 600, 2],
  [600, 15, 2],
])("rarely alarms on %i and %i runs of the same thing, with sigma %i", (a, b, sigma) => {
  expect(
    regressionRate(300, (random) => [runs(random, a, { sigma }), runs(random, b, { sigma })]),
  ).toBeLessThanOrEqual(0.02);
});

it("finds twice the cost at equal success, and a fall in success", () => {
  expect(
    regressionRate(100, (random) => [runs(random, 150), runs(random, 150, { scale: 2 })]),
  ).toBeGreaterThan(0.9);
  expect(
    regressionRate(100, (random) => [runs(random, 150), runs(random, 150, { rate: 0.55 })]),
  ).toBeGreaterThan(0.9);
});

it("finds a new tail behind an unchanged median", () => {
  const random = seeded(2);
  const b = [...runs(random, 180, { sigma: 0.3 }), ...runs(random, 20, { sigma: 0.3, scale: 20 })];
  expect(compare(runs(random, 200, { sigma: 0.3 }), b).overall).toMatchObject({
    verdict: "regression",
    figures: { p50: { verdict: undefined }, p95: { verdict: "worse" } },
  });
});

it("gives nearest-rank percentiles, and no upper bound on a tail that it has not seen", () => {
  const side = runs(seeded(3), 100).map((run, n) => ({ ...run, cost: n + 1, success: n % 2 }));
  const { figures } = compare(side, side).overall;
  expect(figures.p50.a.value).toBe(50);
  expect(figures.p99.a).toMatchObject({ value: 99, high: Infinity });
  expect(figures.costPerSuccess.a.value).toBeCloseTo(101);
  // Wilson's 99% interval for 50 of 100.
  expect(figures.successRate.a.low).toBeCloseTo(0.3753, 3);
});

it("calls cheaper an improvement, and dearer with more successes a trade-off", () => {
  const random = seeded(4);
  expect(compare(runs(random, 300), runs(random, 300, { scale: 0.5 })).overall.verdict).toBe("improvement");
  expect(compare(runs(random, 300, { rate: 0.5 }), runs(random, 300, { scale: 2, rate: 0.9 }))).toMatchObject(
    {
      regression: false,
      overall: { verdict: "trade-off" },
    },
  );
});

it("is not fooled by a shift in the mix of classes, and sees one class regress", () => {
  const random = seeded(5);
  const mix = (cheap, dear, scale = 1) => [
    ...runs(random, cheap, { taskClass: "chat", sigma: 0.3, scale }),
    ...runs(random, dear, { sigma: 0.3, scale: 50 }),
  ];
  const shifted = compare(mix(400, 50), mix(50, 400));
  expect(shifted.regression).toBe(false);
  expect(shifted.notes.join()).toMatch(/different mixes/);
  expect(compare(mix(40, 900), mix(40, 900, 2))).toMatchObject({
    regression: true,
    classes: [{ verdict: "no clear change" }, { taskClass: "chat", verdict: "regression" }],
  });
});

it("counts runs that ran out of budget before they were scored as failures", () => {
  const random = seeded(6);
  const b = [...runs(random, 100), ...runs(random, 100, { success: undefined, status: "exhausted" })];
  expect(compare(runs(random, 200), b).overall.figures.successRate.verdict).toBe("worse");
});

it("says when ceilings differ, success is unknown or runs are few", () => {
  const random = seeded(7);
  const result = compare(
    runs(random, 3),
    runs(random, 3, { scale: 9, success: undefined, ceilings: { usd: 5e9 } }),
  );
  expect(result).toMatchObject({ regression: false, successKnown: false, ceilingsDiffer: true });
  expect(result.notes.join("\n")).toMatch(/A had \$2.00, B had \$5.00.*unknown for B.*at least 5 runs/s);
});

it("does not take a model with no price for a saving", () => {
  const random = seeded(3);
  const priced = runs(random, 50);
  expect(() => compare(priced, runs(random, 50, { scale: 0.25, unpricedCalls: 3 }))).toThrow(
    "0% of A's model calls and 75% of B's have no price",
  );
  const { notes } = compare(priced, [...priced, ...runs(random, 1, { unpricedCalls: 1 })]);
  expect(notes.join()).toContain("The costs leave out 1 call with no price");
});
