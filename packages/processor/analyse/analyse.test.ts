import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { modelStep, toolStep } from "../../../test/support/recorded-run.ts";
import { HOUR, NOW, runCosting, runOf, testStore, times } from "../../../test/support/stored-runs.ts";
import {
  commonestValues,
  createBaselines,
  dearestRuns,
  explain,
  percentile,
  spreadOf,
  summarise,
  tailAgainstMedian,
  timeline,
} from "./index.ts";

const selectionOf = (runs) => testStore(runs).store.select();
const groupsOf = (runs, options) => [...summarise(selectionOf(runs), options).groups];

it("takes percentiles by nearest rank, as a sort would", () => {
  const values = fc.array(fc.oneof(fc.nat(3), fc.nat()), { minLength: 1, maxLength: 2000, size: "max" });
  const check = (list, percent) => {
    const sorted = list.toSorted((a, b) => a - b);
    const at = (p) => sorted[Math.ceil((p * list.length) / 100) - 1];
    expect(percentile(Float64Array.from(list), percent / 100)).toBe(at(percent));
    expect(spreadOf(Float64Array.from(list))).toMatchObject({
      p50: at(50),
      p95: at(95),
      p99: at(99),
      max: at(100),
    });
  };
  fc.assert(fc.property(values, fc.integer({ min: 1, max: 100 }), check), { seed: 3 });
  expect(percentile(Float64Array.from(times(100, (n) => n + 1)), 0.07)).toBe(7);
  expect(spreadOf(Float64Array.of(0, 0, 5)).ratio).toBeNull();
});

describe("summarise", () => {
  it("gives a class's distribution, ceiling, refusals and pathologies", () => {
    const finding = { kind: "cycle", subject: "edit", steps: [], cost: 0, message: "" };
    const runs = times(100, (n) =>
      runCosting(n + 1, {
        ceilings: n < 99 ? { usd: n * 1e9 } : {},
        refusals: n < 5 ? 2 : 0,
        pathologies: n < 3 ? [finding, finding] : [],
        estimatedCost: 10,
      }),
    );
    const [group] = groupsOf(runs, { by: ["taskClass"] });
    expect(group).toMatchObject({
      key: { taskClass: "research" },
      runs: 100,
      cost: { p50: 50e9, p95: 95e9, p99: 99e9, max: 100e9, total: 5050e9, ratio: 1.98 },
      estimatedCost: 1000,
      ceiling: 98e9,
      refusalRate: 0.05,
      pathologies: { cycle: 3 },
    });
    expect(group.spreads().tokens).toMatchObject({ p50: 1100, total: 110_000 });
    expect(group.histogram(1).bins.map((bin) => [bin.from, bin.runs])).toEqual([
      [1e9, 9],
      [1e10, 90],
      [1e11, 1],
    ]);
  });

  it("gives the first few of many groups as it gives them among all", () => {
    const more = (n) => ({ user: `${n % 150}`, estimatedCost: n, refusals: n % 7, ceilings: { usd: n } });
    const runs = times(300, (n) => runCosting((n * 37) % 101, more(n)));
    const whole = (group) => JSON.stringify([group, group.spreads(), group.tokensByClass()]);
    const [few, all] = [3, Infinity].map((limit) => groupsOf(runs, { by: ["user"], limit }).map(whole));
    expect(few).toEqual(all.slice(0, 3));
  });

  it("ranks by spend or by ratio, and counts the groups past its limit", () => {
    const runs = [1, 1, 30].map((usd) => runCosting(usd, { taskClass: "heavy" }));
    runs.push(runCosting(100, { taskClass: "dear" }), runCosting(0, { taskClass: "free" }));
    const ranked = (order) => groupsOf(runs, { by: ["taskClass"], order }).map(({ key }) => key.taskClass);
    expect(ranked("spend")).toEqual(["dear", "heavy", "free"]);
    expect(ranked("ratio")).toEqual(["heavy", "dear", "free"]);
    const { count, groups } = summarise(selectionOf(runs), { by: ["taskClass"], limit: 1 });
    expect([count, [...groups].length]).toEqual([3, 1]);
  });

  it("groups by several things at once, day by day", () => {
    const twoModels = [modelStep(1, 1, { cost: 3 }), modelStep(1, 1, { name: "mini", cost: 4 })];
    const runs = [
      runOf(twoModels, { tenant: "a" }),
      runOf(twoModels, { tenant: "a" }),
      runOf(twoModels.slice(1), { tenant: "b", startedAt: Date.UTC(2026, 0, 15) - 1 }),
    ];
    const groups = groupsOf(runs, { by: ["day", "tenant", "model"], order: "day" });
    expect(groups.map(({ key, runs, cost }) => [...Object.values(key), runs, cost.total])).toEqual([
      ["2026-01-14", "b", "mini", 1, 4],
      ["2026-01-15", "a", "mini", 2, 8],
      ["2026-01-15", "a", "gpt-4o", 2, 6],
    ]);
  });
});

it("answers every query of no runs", () => {
  const none = selectionOf([]);
  expect([...summarise(none, { by: ["model", "day"], order: "day" }).groups]).toEqual([]);
  expect(timeline(none).points).toEqual([]);
  expect(explain(tailAgainstMedian(none))).toEqual([]);
  expect([dearestRuns(none, 3), commonestValues(none, "tenant", 3)]).toEqual([[], []]);
});

it("follows the median over time, and lists the dearest runs and commonest values", () => {
  const runs = times(60, (n) =>
    runCosting((n % 6) + 1, { startedAt: NOW - (n % 6) * HOUR, tenant: n < 10 ? "a" : "b" }),
  );
  const selection = selectionOf(runs);
  const { stepMs, points } = timeline(selection);
  expect(stepMs).toBe(HOUR);
  expect(points.map(({ at, runs, cost }) => [at, runs, cost.p50])).toEqual(
    times(6, (n) => [NOW - (5 - n) * HOUR, 10, (6 - n) * 1e9]),
  );
  expect(dearestRuns(selection, 11).map((run) => run.cost / 1e9)).toEqual([...times(10, () => 6), 5]);
  expect(commonestValues(selection, "tenant", 1)).toEqual([{ value: "b", runs: 50 }]);
});

describe("the tail against the median", () => {
  const ask = (more = {}) => modelStep(1000, 100, { cost: 1e7, ...more });
  const usual = [ask(), toolStep("fetch_page"), ask()];
  const compare = (tail, more = {}, median = usual) =>
    tailAgainstMedian(selectionOf([...times(97, () => runOf(median)), ...times(3, () => runOf(tail, more))]));

  it("books the model calls that ask for a failing free tool to its retries", () => {
    const attempts = times(15, () => [ask(), toolStep("fetch_page", { outcome: "error" })]).flat();
    const comparison = compare([...attempts, ask({ cost: 7e7 })]);
    expect(explain(comparison)).toEqual([
      "retries of `fetch_page`: 14 a run in the tail, 0 at the median, 70% of the extra cost",
      "answers from `gpt-4o`: $0.07 a run in the tail, $0.01 at the median, 30% of the extra cost",
    ]);
    expect(comparison.tools).toEqual([
      { name: "fetch_page", dear: expect.closeTo(15), usual: expect.closeTo(1) },
    ]);
  });

  it("names workers and reflection, and its shares add up", () => {
    const workers = times(12, () => ({ name: "reader", parent: -1, startMs: 0, durationMs: 1 }));
    const tail = [
      ...usual,
      ...times(12, (worker) => ask({ worker })),
      ...times(4, () => ask({ kind: "reflection" })),
    ];
    const comparison = compare(tail, { workers });
    expect(explain(comparison)).toEqual([
      "`reader` workers: 12 a run in the tail, 0 at the median, 75% of the extra cost",
      "reflection passes: 4 a run in the tail, 0 at the median, 25% of the extra cost",
    ]);
    expect(comparison.parts.reduce((sum, part) => sum + part.share, 0)).toBeCloseTo(1);
  });

  it("tells of workers as a whole when each has its own name", () => {
    const workers = times(20, (n) => ({ name: `w${n}`, parent: -1, startMs: 0, durationMs: 1 }));
    expect(explain(compare([...usual, ...times(20, (worker) => ask({ worker }))], { workers }))).toEqual([
      "workers: 20 a run in the tail, 0 at the median, 100% of the extra cost",
    ]);
  });

  it("points out a cold cache", () => {
    const tokens = { input: 100, cacheRead: 900, cacheWrite: 0, output: 100, reasoning: 0 };
    expect(explain(compare([ask({ cost: 2e8 })], {}, [ask({ tokens })]))).toContain(
      "cache hits: 0% of input in the tail, 90% at the median",
    );
  });

  it("says so when the tail's runs have no steps", () => {
    expect(explain(compare([], { cost: 1e9 }))[0]).toMatch(/^spend outside the recorded steps: \$1.00 a run/);
  });
});

it("learns a class's baseline as its runs are stored", () => {
  const { store, add } = testStore(times(3, () => runCosting(1)));
  const baselineOf = createBaselines(store);
  expect(baselineOf("research")).toBeUndefined();
  add(times(30, () => runOf([modelStep(400), toolStep(), modelStep(600)], { fanOut: 2 })));
  expect(baselineOf("research")).toEqual({ runs: 33, steps: 3, inputPerCall: 500, fanOut: 2, workers: 0 });
});
