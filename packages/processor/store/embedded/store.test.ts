import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { HOUR, NOW, runCosting, runOf, testStore, times } from "../../../../test/support/stored-runs.ts";
import { tempFolder } from "../../../../test/support/temp-folder.ts";
import { PATHOLOGY_KINDS } from "../../../core/index.ts";
import { openFolder, withPrices } from "../index.ts";
import { expire } from "./expiry.ts";
import { openStore, readStore, temporaryStore } from "./index.ts";

/** More than one block, so that both sealed and open columns are read. */
const MANY = 5000;

const costs = (selection) => [...selection.numbers("cost")];

it("gives back any run exactly as it was added", () => {
  const text = fc.string({ unit: "grapheme" });
  const count = fc.nat({ max: 1e9 });
  const amount = fc.oneof(count, fc.maxSafeNat(), fc.double({ min: 1e-6, max: 1e20, noNaN: true }));
  const list = (item) => fc.array(item, { maxLength: 4 });
  const record = (fields, more = {}) => fc.record(fields, { noNullPrototype: true, ...more });
  const tokens = record({
    input: count,
    cacheRead: count,
    cacheWrite: count,
    output: count,
    reasoning: count,
  });
  const index = fc.integer({ min: -1, max: 300 });
  const step = record({
    ...{ name: text, kind: text, args: text, result: text, attempt: count, worker: index, tokens },
    ...{ startMs: fc.oneof(amount, fc.integer()), durationMs: amount, cost: amount, held: amount },
    provider: fc.option(text, { nil: undefined }),
    priceFacts: fc.constantFrom(
      undefined,
      { stated: true },
      { serviceTier: "flex", details: { web_searches: 2 } },
    ),
    type: fc.constantFrom("model", "tool", "lease"),
    outcome: fc.constantFrom("ok", "error", "refused"),
    basis: fc.constantFrom("measured", "estimated", "unpriced"),
  });
  const kind = fc.constantFrom(...PATHOLOGY_KINDS);
  const fields = record({
    ...{ taskClass: text, tenant: text, user: text, entryPoint: text, service: text, exceeded: text },
    ...{
      serviceVersion: text,
      estimatedCost: amount,
      unpricedCalls: count,
      unpricedTokens: count,
      looseCalls: count,
    },
    ...{ retries: count, reflections: count, refusals: count, fanOut: count, steps: list(step) },
    costUnknown: fc.constantFrom(undefined, true),
    success: fc.constantFrom(undefined, 0, 0.5, 1),
    ceilings: record(
      { usd: amount, tokens: count, toolCalls: count, wallClockMs: amount },
      { requiredKeys: [] },
    ),
    workers: list(record({ name: text, parent: index, startMs: amount, durationMs: amount })),
    events: list(record({ name: text, atMs: amount })),
    pathologies: list(record({ kind, subject: text, steps: list(count), cost: amount, message: text })),
  });
  const runs = fc.sample(fields, { numRuns: 300, seed: 1 }).map((more) => runOf(more.steps, more));
  const { store } = testStore(runs);
  expect([...store.select().runs()]).toEqual(runs.map((run) => ({ ...run, priceVersion: "prices-1" })));
});

it("agrees with a plain map through any adds, revisions, removals, failed writes and restarts", () => {
  const change = fc.record({ id: fc.nat(12), usd: fc.option(fc.nat(1000)) });
  const batch = fc.record({ changes: fc.array(change), fails: fc.boolean(), restart: fc.boolean() });
  const filler = times(4080, () => runCosting(1, { taskClass: "filler" }));
  const check = (batches) => {
    const bench = testStore(filler);
    let expected = new Map();
    for (const { changes, fails, restart } of batches) {
      const next = new Map(expected);
      const write = () =>
        bench.store.transaction(() => {
          for (const { id, usd } of changes) {
            const ids = { traceId: `trace-${id % 3}`, spanId: `span-${id}` };
            bench.store.remove(ids);
            next.delete(ids.spanId);
            if (usd === null) continue;
            bench.store.add(runCosting(usd, ids), "");
            next.set(ids.spanId, usd * 1e9);
          }
          if (fails) throw new Error("disk full");
        });
      if (fails) expect(write).toThrow("disk full");
      else write();
      if (!fails) expected = next;
      if (restart) bench.restart();
      const stored = bench.store.select({ taskClass: "research" });
      expect([...stored.summaries()].map((run) => [run.spanId, run.cost])).toEqual([...expected]);
      expect(costs(stored)).toEqual([...expected.values()]);
    }
  };
  fc.assert(fc.property(fc.array(batch, { minLength: 6, maxLength: 12 }), check), { numRuns: 6, seed: 2 });
});

it("merges a label's names as it reads them", () => {
  const { store } = testStore(["a", "b", "c", "b"].map((taskClass) => runCosting(1, { taskClass })));
  const labels = store.select().labels("taskClass", (name) => (name === "b" ? name : "rest"));
  expect(labels).toEqual({ names: ["rest", "b"], codes: Uint32Array.of(0, 1, 0, 1) });
});

it("filters by time, labels and ids", () => {
  const runs = times(MANY, (n) =>
    runCosting(n, {
      startedAt: NOW - n * 1000,
      tenant: `t${n % 7}`,
      serviceVersion: `v${n % 2}`,
      refusals: n % 3,
    }),
  );
  const { store } = testStore(runs);
  const where = (test) => runs.filter(test).map((run) => run.cost);
  const [since, until] = [NOW - 4500_000, NOW - 100_000];
  expect(costs(store.select({ since, until }))).toEqual(
    where((run) => run.startedAt >= since && run.startedAt < until),
  );
  expect(costs(store.select({ tenant: "t3" }).where({ serviceVersion: "v1", refused: false }))).toEqual(
    where((run) => run.tenant === "t3" && run.serviceVersion === "v1" && run.refusals === 0),
  );
  expect(store.select({ tenant: "nobody" }).size).toBe(0);
  for (const { traceId, spanId, steps } of [runs[17], runs[MANY - 1]]) {
    expect([...store.select({ traceId, spanId }).runs()]).toMatchObject([{ traceId, steps }]);
  }
  expect(costs(store.select().pick([4999, 3, 4096]))).toEqual([3e9, 4096e9, 4999e9]);
});

const deleteBefore = (store, time) => expire(store, { totalsMs: HOUR }, time + HOUR);

describe("retention", () => {
  it("goes by when a run was stored, and lasts through a restart", async () => {
    const bench = testStore(times(MANY, () => runCosting(1)));
    bench.clock.now += 2 * HOUR;
    bench.add([runCosting(2, { startedAt: Date.UTC(2020, 0) })]);
    await deleteBefore(bench.store, NOW + HOUR);
    expect(costs(bench.store.select())).toEqual([2e9]);
    bench.restart();
    expect([...bench.store.select().summaries()]).toMatchObject([{ cost: 2e9 }]);
    expect(bench.store.db.prepare("SELECT count(*) AS n FROM columns").get().n).toBe(0);
  });

  it("keeps the newer part of a block, and goes on after everything has expired", async () => {
    const bench = testStore(times(100, () => runCosting(1)));
    bench.clock.now += 2 * HOUR;
    bench.add(times(MANY, () => runCosting(2)));
    await deleteBefore(bench.store, NOW + HOUR);
    expect(new Set(costs(bench.store.select()))).toEqual(new Set([2e9]));
    expect([...bench.store.select().summaries()]).toHaveLength(MANY);
    await deleteBefore(bench.store, NOW + 9 * HOUR);
    bench.restart();
    bench.add([runCosting(3)]);
    expect([...bench.store.select().summaries()]).toMatchObject([{ cost: 3e9 }]);
  });
});

it("reprices a block that has partly expired, while another process goes on writing", async () => {
  const bench = testStore(times(100, () => runCosting(1)));
  bench.clock.now += 2 * HOUR;
  bench.add(times(MANY, (n) => runCosting(2, { tenant: `t${n % 2}` })));
  await deleteBefore(bench.store, NOW + HOUR);
  const other = openFolder(bench.dir);
  const repricing = other.reprice({ tenant: "t1" }, (run) =>
    withPrices(run, () => ({ cost: 3e9, basis: "measured" })),
  );
  bench.add([runCosting(4)]);
  await repricing;
  await other.close();
  bench.add(times(MANY, () => runCosting(5)));
  const expected = [...times(MANY, (n) => (n % 2 ? 3e9 : 2e9)), 4e9, ...times(MANY, () => 5e9)];
  expect(costs(bench.store.select())).toEqual(expected);
  expect(Array.from(bench.store.select().summaries(), (run) => run.cost)).toEqual(expected);
});

it("shows a reader the moment at which it opened, while the writer goes on", async () => {
  const bench = testStore(times(MANY, () => runCosting(1)));
  const reader = readStore(bench.dir);
  await deleteBefore(bench.store, NOW + 9 * HOUR);
  bench.add([runCosting(2)]);
  expect([...reader.select().summaries()]).toHaveLength(MANY);
  expect(() => reader.add(runCosting(1), "")).toThrow();
  reader.close();
});

it("reports a full disk as such, and works again once there is room", () => {
  const store = temporaryStore();
  const fill = () => store.transaction(() => times(MANY, () => store.add(runCosting(1), "")));
  store.db.exec("PRAGMA max_page_count = 20");
  expect(fill).toThrow(/full/);
  expect(store.select().size).toBe(0);
  store.db.exec("PRAGMA max_page_count = 10000");
  fill();
  expect([...store.select().summaries()]).toHaveLength(MANY);
  store.close();
});

it("refuses a newer format, a file that is no store and a folder that has none", () => {
  const { store, dir } = testStore();
  store.db.exec("PRAGMA user_version = 99");
  expect(() => openStore(dir)).toThrow(/format 99.*Upgrade Runledger/);
  expect(() => readStore(dir)).toThrow(/format 99/);
  const other = tempFolder();
  expect(() => readStore(other)).toThrow(/holds no store/);
  writeFileSync(join(other, "runs.db"), "some other file, of more than a few bytes".repeat(20));
  expect(() => readStore(other)).toThrow(/Cannot open the store .*runs\.db: .*not a database/);
});
