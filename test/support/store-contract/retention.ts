import { beforeEach, describe, expect, it, vi } from "vitest";
import { HOUR, NOW, runCosting } from "../stored-runs.ts";

const DAY = 24 * HOUR;

export function retentionCases(storeWith): void {
  describe("retention", () => {
    let logged: object[];
    beforeEach(() => {
      logged = [];
      const spy = vi.spyOn(process.stderr, "write");
      spy.mockImplementation((line) => logged.push(JSON.parse(line)) > 0);
      return () => spy.mockRestore();
    });

    it("keeps steps for 30 days and totals for 13 months, and says what it deleted", async () => {
      const { store, add, totals, records, keptFrom } = await storeWith([runCosting(1)]);
      await store.expire({}, NOW + 29 * DAY);
      expect([await records({ stepsKept: true }), logged]).toMatchObject([[{ steps: [{ cost: 1e9 }] }], []]);

      await add([runCosting(2, { startedAt: Date.UTC(2020, 0) })], 396 * DAY);
      await store.expire({}, NOW + 396 * DAY);
      expect(await totals({}, { by: ["model"] })).toEqual([["gpt-4o", 2, 3]]);
      expect(await records({ since: NOW - DAY })).toMatchObject([{ cost: 1e9, modelCalls: 1, steps: [] }]);
      expect(await records({ stepsKept: true })).toMatchObject([{ cost: 2e9 }]);
      expect(logged).toMatchObject([{ msg: "deleted the steps of old runs", runs: 1 }]);
      expect(await keptFrom()).toBeUndefined();

      await store.expire({}, NOW + 420 * DAY);
      expect(await totals({}, { by: ["model"] })).toEqual([["gpt-4o", 1, 2]]);
      expect(logged.at(-1)).toMatchObject({ msg: "deleted expired runs", runs: 1 });
      expect(await keptFrom()).toBeGreaterThan(NOW);
    });

    it("adds what comes of a trace after its earlier spans were deleted", async () => {
      const run = runCosting(1, { status: "incomplete" });
      const { own, add, publish, costs } = await storeWith([run]);
      await add([{ ...run, cost: 2e9 }], 40 * DAY);
      expect(await costs({})).toEqual([2, 1]);
      own.revise({ ...run, cost: 3e9 });
      await publish();
      expect(await costs({})).toEqual([3, 1]);
    });

    it("remembers a setting until another is given", async () => {
      const { store, records } = await storeWith([runCosting(1)]);
      await store.expire({ totalsMs: Infinity, stepsMs: 365 * DAY }, NOW);
      await store.expire({}, NOW + 360 * DAY);
      expect(await records()).toMatchObject([{ steps: [{ cost: 1e9 }] }]);
      await store.expire({}, NOW + 5000 * DAY);
      expect(await records()).toMatchObject([{ steps: [] }]);
      await store.expire({ totalsMs: 90 * DAY }, NOW + 5000 * DAY);
      expect(await records()).toEqual([]);
    });

    it("keeps to a short period", async () => {
      const { store, add, costs } = await storeWith([runCosting(1)]);
      await add([runCosting(2)], HOUR);
      await store.expire({ totalsMs: HOUR, stepsMs: HOUR }, NOW + 1.5 * HOUR);
      expect(await costs({})).toEqual([2]);
    });
  });
}
