import { describe, expect, it } from "vitest";
import { withPrices } from "../../../packages/processor/store/index.ts";
import { modelStep, toolStep } from "../recorded-run.ts";
import { NOW, runCosting, runOf, times } from "../stored-runs.ts";
import { gather } from "./filled-store.ts";

export function writingCases(storeWith): void {
  describe("writing", () => {
    it("keeps task ids and what shadow mode found, and finds the runs that have that", async () => {
      const shadow = { outcome: "stopped", cause: "limits.tenant", atStake: 5e9 };
      const { store, records } = await storeWith([runCosting(1), runCosting(7, { taskId: "é-1", shadow })]);
      const found = [expect.objectContaining({ taskId: "é-1", shadow })];
      expect(await store.read((all) => gather(all.summaries({ shadowed: true })))).toEqual(found);
      expect(await records({ shadowed: true })).toEqual(found);
    });

    it("gives back a run as it was recorded, whole or as a summary", async () => {
      const finding = { kind: "cycle", subject: "edit", steps: [0], cost: 7, message: 'It said "no\\".' };
      const call = modelStep(10, 5, { provider: "openai", priceFacts: { serviceTier: "flex" } });
      const run = runOf([call, toolStep("é✓")], {
        ...{ tenant: "a'b\t{,}", user: "NULL", startedAt: NOW - 0.125, success: 0.5, pathologies: [finding] },
        ...{ ceilings: { usd: 2e9, toolCalls: 4 }, events: [{ name: "degrade", atMs: 5 }] },
        workers: [{ name: "reader", parent: -1, startMs: 0, durationMs: 1.5 }],
      });
      const { store, records } = await storeWith([run]);
      const { steps, workers, events, ...summary } = { ...run, priceVersion: "prices-1" };
      expect(await records()).toEqual([{ ...summary, steps, workers, events }]);
      expect(await store.read((all) => gather(all.summaries({})))).toEqual([summary]);
    });

    it("counts a run once through repeats, revisions and merges", async () => {
      const [kept, revised, merged] = [runCosting(1), runCosting(2), runCosting(4)];
      const { own, publish, totals, costs } = await storeWith([kept, revised, merged]);
      await publish();
      own.revise({ ...revised, cost: 8e9 });
      own.revise({ ...revised, cost: 16e9, tenant: "acme" });
      own.store.remove(merged);
      await publish();
      await publish();
      expect(await costs({})).toEqual([16, 1]);
      expect(await totals({}, { by: ["tenant"] })).toEqual([
        ["acme", 1, 16],
        ["", 1, 1],
      ]);
    });

    it("is not held up by absurd times, amounts or names", async () => {
      const odd = [
        runCosting(1, { startedAt: 0, tenant: "a\u0000b" }),
        runCosting(2, { startedAt: 1.8e13, user: "\ud800" }),
        runCosting(4, { durationMs: 1.8e13, retries: 1e19, taskClass: "語".repeat(256) }),
      ];
      expect(await (await storeWith(odd)).totals({}, { by: [] })).toEqual([[3, 7]]);
    });

    it("reprices the chosen runs alone", async () => {
      const { store, totals, records } = await storeWith(
        times(6, (n) => runCosting(1, { tenant: `t${n % 2}` })),
      );
      await store.reprice({ tenant: "t1" }, (run) =>
        withPrices(run, () => ({ cost: 3e9, basis: "measured" })),
      );
      expect(await totals({}, { by: ["tenant", "model"] })).toEqual([
        ["t1", "gpt-4o", 3, 9],
        ["t0", "gpt-4o", 3, 3],
      ]);
      expect((await records({ tenant: "t1" })).map((run) => run.steps[0].cost)).toEqual([3e9, 3e9, 3e9]);
    });

    it("shows open runs until they end", async () => {
      const { store, openRuns, publish } = await storeWith();
      openRuns.push(
        ...[1, 3, 2].map((usd) => runCosting(usd, { status: "open", tenant: usd > 1 ? "a" : "b" })),
      );
      await publish();
      expect(await store.openRuns({ tenant: "a" }, 1)).toMatchObject({ count: 2, dearest: [{ cost: 3e9 }] });
      expect((await store.openRuns({ leastCost: 3e9 }, 9)).count).toBe(1);
      const { startedAt } = openRuns[0];
      expect((await store.openRuns({ startedBefore: startedAt }, 9)).count).toBe(0);
      expect((await store.openRuns({ startedBefore: startedAt + 1 }, 9)).count).toBe(3);
      expect(await store.openRunsOf(openRuns[1].traceId)).toMatchObject([
        { status: "open", steps: [{ cost: 3e9 }] },
      ]);
      openRuns.splice(0, 2, { ...openRuns[0], cost: 5e9 });
      await publish();
      expect((await store.openRuns({}, 9)).dearest.map((run) => run.cost)).toEqual([5e9, 2e9]);
    });

    it("keeps the alerts' state", async () => {
      const alertStore = (await storeWith()).store.alertStore("a");
      const term = await alertStore.claim();
      expect(await alertStore.load()).toBeUndefined();
      expect(await alertStore.save({ open: ["a\u0000"] }, term)).toBe(true);
      expect([await alertStore.claim(), await alertStore.load()]).toEqual([term, { open: ["a\u0000"] }]);
    });
  });
}
