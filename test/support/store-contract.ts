import { beforeEach, describe, expect, it, vi } from "vitest";
import { journalOf, withPrices } from "../../packages/processor/store/index.ts";
import { modelStep, toolStep } from "./recorded-run.ts";
import { HOUR, NOW, runCosting, runOf, testStore, times } from "./stored-runs.ts";

const DAY = 24 * HOUR;

/** What every store must do. `open` gives the store that a replica with this data folder publishes to. */
export function storeContract(open: (own) => Promise<unknown>): void {
  let logged: object[];
  beforeEach(() => {
    logged = [];
    const spy = vi.spyOn(process.stderr, "write");
    spy.mockImplementation((line) => logged.push(JSON.parse(line)) > 0);
    return () => spy.mockRestore();
  });

  async function storeWith(runs = []) {
    const own = testStore(runs);
    own.store.setState("retention", own.store.retention);
    const store = await open(own.store);
    const openRuns = [];
    const replica = {
      journal: journalOf(own.store),
      openRuns: () => openRuns,
      openRunsOf: (traceId) => openRuns.filter((run) => run.traceId === traceId),
    };
    const publish = () => store.publish(replica);
    await publish();
    const ask = (method, shape) => (filter, question) =>
      store.read(async (all) => Array.from((await all[method](filter, question)).groups, shape));
    return {
      own,
      store,
      openRuns,
      publish,
      async add(more, afterMs = 0) {
        own.clock.now += afterMs;
        own.add(more);
        await publish();
      },
      /** Each group's key, runs and spend in USD. */
      totals: ask("totals", (group) => [...Object.values(group.key), group.runs, group.spend / 1e9]),
      summaries: ask("summarise", plain),
      costs: (filter) =>
        store.read(async (all) => (await all.dearest(filter, 1000)).map((run) => run.cost / 1e9)),
      records: (filter = {}) => store.read((all) => gather(all.records(filter))),
      keptFrom: () => store.read(async (all) => all.keptFrom),
    };
  }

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
      expect(await store.openRunsOf(openRuns[1].traceId)).toMatchObject([
        { status: "open", steps: [{ cost: 3e9 }] },
      ]);
      openRuns.splice(0, 2, { ...openRuns[0], cost: 5e9 });
      await publish();
      expect((await store.openRuns({}, 9)).dearest.map((run) => run.cost)).toEqual([5e9, 2e9]);
    });

    it("finds finished and open runs by the start of an id", async () => {
      const ids = (trace, span) => ({ traceId: trace.padEnd(32, "1"), spanId: span.padEnd(16, "2") });
      const runs = [
        ids("abcdef012345", "77"),
        ids("abcdef012399", "00000000"),
        { ...ids("00000000", "abc0"), jobId: "Invoice_17" },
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

    it("keeps the alerts' state", async () => {
      const desk = (await storeWith()).store.alertDesk("a");
      const term = await desk.claim();
      expect(await desk.load()).toBeUndefined();
      expect(await desk.save({ open: ["a\u0000"] }, term)).toBe(true);
      expect([await desk.claim(), await desk.load()]).toEqual([term, { open: ["a\u0000"] }]);
    });
  });

  describe("asking", () => {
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

  describe("retention", () => {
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

async function gather(pages) {
  const all = [];
  for await (const page of pages) all.push(...page);
  return all;
}

/** A group's figures as plain data. */
export function plain(group) {
  const fields = [
    "key",
    "runs",
    "unknownCostRuns",
    "spend",
    "estimatedCost",
    "unpricedCalls",
    "unpricedTokens",
  ];
  const more = ["looseCalls", "firstAt", "lastAt", "cost", "ceiling", "refusedRuns", "pathologies"];
  return {
    ...Object.fromEntries([...fields, ...more].map((field) => [field, group[field]])),
    middle: group.band(0.4, 0.6),
    histogram: group.histogram(1),
    spreads: group.spreads(),
    tokens: group.tokensByClass(),
  };
}
