import { describe, expect, it } from "vitest";
import { modelStep, toolStep } from "../../../test/support/recorded-run.ts";
import { HOUR, NOW, runCosting, runOf, testStore, times } from "../../../test/support/stored-runs.ts";
import { snapshotOf } from "../store/index.ts";
import { commonestValues, explain, summaryOf, tailAgainstMedian, timeline } from "./index.ts";

const storeOf = (runs) => snapshotOf([testStore(runs).store]);

it("follows the median over time, and lists the commonest values", async () => {
  const runs = storeOf(
    times(60, (n) =>
      runCosting((n % 6) + 1, { startedAt: NOW - (n % 6) * HOUR, tenant: n < 10 ? "a" : "b" }),
    ),
  );
  const { stepMs, points } = await timeline(runs, {}, await summaryOf(runs, {}));
  expect(stepMs).toBe(HOUR);
  expect(points.map(({ at, runs, cost }) => [at, runs, cost.p50])).toEqual(
    times(6, (n) => [NOW - (5 - n) * HOUR, 10, (6 - n) * 1e9]),
  );
  expect(await commonestValues(runs, {}, { label: "tenant", limit: 1 })).toEqual([{ value: "b", runs: 50 }]);
});

describe("the tail against the median", () => {
  const ask = (more = {}) => modelStep(1000, 100, { cost: 1e7, ...more });
  const usual = [ask(), toolStep("fetch_page"), ask()];
  async function compare(tail, more = {}, median = usual) {
    const runs = storeOf([...times(97, () => runOf(median)), ...times(3, () => runOf(tail, more))]);
    return tailAgainstMedian(runs, {}, await summaryOf(runs, {}));
  }

  it("books the model calls that ask for a failing free tool to its retries", async () => {
    const attempts = times(15, () => [ask(), toolStep("fetch_page", { outcome: "error" })]).flat();
    const comparison = await compare([...attempts, ask({ cost: 7e7 })]);
    expect(explain(comparison)).toEqual([
      "retries of `fetch_page`: 14 a run in the tail, 0 at the median, 70% of the extra cost",
      "answers from `gpt-4o`: $0.07 a run in the tail, $0.01 at the median, 30% of the extra cost",
    ]);
    expect(comparison.tools).toEqual([
      { name: "fetch_page", dear: expect.closeTo(15), usual: expect.closeTo(1) },
    ]);
  });

  it("names workers and reflection, and its shares add up", async () => {
    const workers = times(12, () => ({ name: "reader", parent: -1, startMs: 0, durationMs: 1 }));
    const tail = [
      ...usual,
      ...times(12, (worker) => ask({ worker })),
      ...times(4, () => ask({ kind: "reflection" })),
    ];
    const comparison = await compare(tail, { workers });
    expect(explain(comparison)).toEqual([
      "`reader` workers: 12 a run in the tail, 0 at the median, 75% of the extra cost",
      "reflection passes: 4 a run in the tail, 0 at the median, 25% of the extra cost",
    ]);
    expect(comparison.parts.reduce((sum, part) => sum + part.share, 0)).toBeCloseTo(1);
  });

  it("tells of workers as a whole when each has its own name", async () => {
    const workers = times(20, (n) => ({ name: `w${n}`, parent: -1, startMs: 0, durationMs: 1 }));
    expect(
      explain(await compare([...usual, ...times(20, (worker) => ask({ worker }))], { workers })),
    ).toEqual(["workers: 20 a run in the tail, 0 at the median, 100% of the extra cost"]);
  });

  it("points out a cold cache", async () => {
    const tokens = { input: 100, cacheRead: 900, cacheWrite: 0, output: 100, reasoning: 0 };
    expect(explain(await compare([ask({ cost: 2e8 })], {}, [ask({ tokens })]))).toContain(
      "cache hits: 0% of input in the tail, 90% at the median",
    );
  });

  it("says so when the tail's runs have no steps", async () => {
    expect(explain(await compare([], { cost: 1e9 }))[0]).toMatch(
      /^spend outside the recorded steps: \$1.00 a run/,
    );
  });
});
