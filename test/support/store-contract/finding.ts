import { describe, expect, it } from "vitest";
import { HOUR, NOW, runCosting, times } from "../stored-runs.ts";

export function findingCases(storeWith): void {
  describe("finding runs", () => {
    it("finds finished and open runs by the start of an id", async () => {
      const ids = (trace, span) => ({ traceId: trace.padEnd(32, "1"), spanId: span.padEnd(16, "2") });
      const runs = [
        ids("abcdef012345", "77"),
        ids("abcdef012399", "00000000"),
        { ...ids("00000000", "abc0"), jobId: "Invoice_17" },
        { ...ids("99", "99"), jobId: "L'Été \\ (a|b):* 2027" },
      ];
      const { store, costs, openRuns, publish } = await storeWith(runs.map((id, n) => runCosting(n + 1, id)));
      openRuns.push(runCosting(9, { status: "open", ...ids("abcd", "55") }));
      await publish();
      for (const [idPrefix, found] of [
        ["ABC", [3, 2, 1]],
        ["abcdef0123", [2, 1]],
        [runs[0].traceId, [1]],
        [runs[0].spanId, [1]],
        ["000", [3, 2]],
        ["abcdef0124", []],
        ["invoice_1", [3]],
        ["voice", []],
        ["%", []],
        ["l'ÉTÉ \\ (a|b):", [4]],
        ["l'été & !", []],
      ])
        expect(await costs({ idPrefix }), idPrefix).toEqual(found);
      expect((await store.openRuns({ idPrefix: "552" }, 9)).count).toBe(1);
      expect((await store.openRuns({ idPrefix: "abce" }, 9)).count).toBe(0);
    });

    it("lists runs in any order, a page at a time, and each once where they tie", async () => {
      const { store } = await storeWith(
        times(9, (n) =>
          runCosting(n + 1, { startedAt: NOW - n * HOUR, durationMs: 5, toolCalls: (n * 4) % 9 }),
        ),
      );
      const page = async (order, ascending, offset) =>
        (await store.read((all) => all.list({}, { order, ascending, offset, limit: 4 }))).map(
          (run) => run.cost / 1e9,
        );
      expect(await page("cost", false, 4)).toEqual([5, 4, 3, 2]);
      expect(await page("startedAt", true, 0)).toEqual([9, 8, 7, 6]);
      expect(await page("steps", true, 0)).toEqual([1, 8, 6, 4]);
      expect(await page("cost", false, 12)).toEqual([]);
      const tied = [];
      for (const offset of [0, 4, 8]) tied.push(...(await page("durationMs", false, offset)));
      expect(tied.sort()).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9]);
    });

    it("filters by time, labels, cost, pathology and ids", async () => {
      const pathologies = [{ kind: "fan_out", subject: "", steps: [], cost: 0, message: "" }];
      const runs = times(40, (n) =>
        runCosting(n, {
          ...{ startedAt: NOW - (40 - n) * 60_000, tenant: `t${n % 7}`, refusals: n % 3 },
          ...{ taskClass: n % 2 ? "Odd_50%" : "even", pathologies: n % 9 ? [] : pathologies },
        }),
      );
      const { costs, totals } = await storeWith(runs);
      const where = (test) => times(40, (n) => 39 - n).filter(test);
      const since = runs[5].startedAt;
      expect(await costs({ since, until: runs[9].startedAt })).toEqual([8, 7, 6, 5]);
      expect(await costs({ clock: "endedAt", since: since + 1, until: since + 2000 })).toEqual([5]);
      expect(await costs({ tenant: "t3", refused: false })).toEqual(where((n) => n % 7 === 3 && n % 3 === 0));
      expect(await costs({ classLike: "odd_50%" })).toEqual(where((n) => n % 2));
      expect(await costs({ classLike: "e_en" })).toEqual([]);
      expect(await costs({ pathology: "fan_out", cost: { least: 9e9, most: 27e9 } })).toEqual([27, 18, 9]);
      expect(await costs({ traceId: runs[17].traceId, spanId: runs[17].spanId })).toEqual([17]);
      expect(await totals({ taskClass: "even", latest: 4 }, { by: [] })).toEqual([[2, 74]]);
    });

    it("samples the same runs each time, from all over the period", async () => {
      const { store } = await storeWith(times(400, (n) => runCosting(n)));
      const sample = () =>
        store.read(async (all) => (await all.sample({}, 100)).map((run) => run.steps[0].cost));
      const costs = await sample();
      expect(await sample()).toEqual(costs);
      expect(new Set(costs).size).toBe(100);
      expect(Math.abs(costs.filter((cost) => cost < 200e9).length - 50)).toBeLessThan(20);
    });
  });
}
