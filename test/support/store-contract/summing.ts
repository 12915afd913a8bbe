import { describe, expect, it } from "vitest";
import { modelStep, toolStep } from "../recorded-run.ts";
import { HOUR, NOW, runCosting, runOf, times } from "../stored-runs.ts";

export function summingCases(storeWith): void {
  describe("summing runs", () => {
    it("gives a class's distribution, ceiling, refusals and pathologies", async () => {
      const finding = { kind: "cycle", subject: "edit", steps: [], cost: 0, message: "" };
      const runs = times(100, (n) =>
        runCosting(n + 1, {
          startedAt: NOW - HOUR + n,
          ceilings: n < 99 ? { usd: (200 - n) * 1e9 } : {},
          refusals: n < 5 ? 2 : 0,
          pathologies: n < 3 ? [finding, finding] : [],
          estimatedCost: 10,
        }),
      );
      const [group] = await (await storeWith(runs)).summaries({}, { by: ["taskClass"], spreads: true });
      expect(group).toMatchObject({
        ...{ key: { taskClass: "research" }, runs: 100, estimatedCost: 1000, ceiling: 102e9, refusedRuns: 5 },
        ...{ firstAt: NOW - HOUR, lastAt: NOW - HOUR + 99, middle: { least: 40e9, most: 60e9, runs: 21 } },
        cost: { p50: 50e9, p95: 95e9, p99: 99e9, max: 100e9, total: 5050e9, ratio: 1.98 },
        spreads: { tokens: { p50: 1100, total: 110_000 }, steps: { max: 1 }, durationMs: { p99: 1000 } },
        tokens: { input: 100_000, output: 10_000 },
      });
      expect(group.pathologies).toEqual({ cycle: 3 });
      expect(group.histogram.bins.map((bin) => [bin.from, bin.runs])).toEqual([
        [1e9, 9],
        [1e10, 90],
        [1e11, 1],
      ]);
    });

    it("counts a run whose cost is unknown, and leaves it out of every percentile", async () => {
      const unknown = (taskClass) => runOf([toolStep()], { costUnknown: true, taskClass });
      const { summaries, costs } = await storeWith([
        runCosting(2),
        ...["research", "research", "crew"].map(unknown),
      ]);
      expect(await summaries({}, { by: ["taskClass"] })).toMatchObject([
        { runs: 3, unknownCostRuns: 2, cost: { p50: 2e9 }, histogram: { zero: 0 } },
        { runs: 1, unknownCostRuns: 1, cost: { ratio: null }, histogram: { zero: 0, bins: [] } },
      ]);
      expect(await costs({ cost: { least: 0, most: 9e9 } })).toEqual([2]);
    });

    it("ranks by spend, runs or ratio, and counts the groups past its limit", async () => {
      const runs = [1, 1, 30].map((usd) => runCosting(usd, { taskClass: "heavy" }));
      runs.push(
        runCosting(100, { taskClass: "dear" }),
        ...times(2, () => runCosting(0, { taskClass: "free" })),
      );
      const { store, summaries } = await storeWith(runs);
      const ranked = async (more) =>
        (await summaries({}, { by: ["taskClass"], ...more })).map(({ key }) => key.taskClass);
      expect(await ranked({})).toEqual(["dear", "heavy", "free"]);
      expect(await ranked({ order: "runs" })).toEqual(["heavy", "free", "dear"]);
      expect(await ranked({ order: "ratio", limit: 2 })).toEqual(["heavy", "dear"]);
      expect(await ranked({ fewestRuns: 2 })).toEqual(["heavy", "free"]);
      expect((await store.read((all) => all.totals({}, { by: ["taskClass"], limit: 1 }))).count).toBe(3);
    });

    it("gives the first few of many groups as it gives them among all", async () => {
      const more = (n) => ({ user: `${n % 150}`, estimatedCost: n, refusals: n % 7, ceilings: { usd: n } });
      const { summaries } = await storeWith(times(300, (n) => runCosting((n * n) / 7, more(n))));
      const all = await summaries({}, { by: ["user"], spreads: true });
      expect(await summaries({}, { by: ["user"], spreads: true, limit: 3 })).toEqual(all.slice(0, 3));
    });

    it("divides a run by model and by provider, into shares that add up to it", async () => {
      const call = (name, provider, usd) => modelStep(1, 1, { name, provider, cost: usd * 1e9 });
      const calls = [call("big", "openai", 16), call("mini", "openai", 8), call("big", "azure", 4)];
      const { totals } = await storeWith([
        runOf([...calls, toolStep("paid", { cost: 2e9 }), toolStep()]),
        runOf([], { cost: 1e9 }),
      ]);
      const rest = [
        ["(tools)", 1, 2],
        ["(unknown)", 1, 1],
      ];
      expect(await totals({}, { by: ["model"] })).toEqual([["big", 1, 20], ["mini", 1, 8], ...rest]);
      expect(await totals({}, { by: ["provider"] })).toEqual([["openai", 1, 24], ["azure", 1, 4], ...rest]);
      expect(await totals({}, { by: ["provider", "model"], limit: 3 })).toEqual([
        ["openai", "big", 1, 16],
        ["openai", "mini", 1, 8],
        ["azure", "big", 1, 4],
      ]);
    });

    it("groups day by day, and keeps the latest days", async () => {
      const at = (days, tenant, usd) =>
        runCosting(usd, { tenant, startedAt: Date.UTC(2026, 0, 15 - days) - 1 });
      const { totals } = await storeWith([at(0, "a", 1), at(0, "b", 2), at(1, "a", 4), at(2, "a", 8)]);
      expect(await totals({}, { by: ["day", "tenant"], order: "day", limit: 3 })).toEqual([
        ["2026-01-13", "a", 1, 4],
        ["2026-01-14", "b", 1, 2],
        ["2026-01-14", "a", 1, 1],
      ]);
    });

    it("answers every question of no runs", async () => {
      const { store, summaries, totals, costs, records } = await storeWith();
      const answers = [
        await summaries({}, { by: ["model", "day"], order: "day", limit: 5 }),
        await totals({}, { by: [] }),
        await costs({}),
        await records(),
        await store.read((all) => all.sample({}, 5)),
      ];
      expect(answers).toEqual([[], [], [], [], []]);
    });
  });
}
