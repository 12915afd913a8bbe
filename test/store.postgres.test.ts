import { cpSync } from "node:fs";
import { beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { definePolicy } from "../packages/core/index.ts";
import { Alerts } from "../packages/processor/alerts/alerts.ts";
import {
  journalOf,
  nameJournal,
  openPostgres,
  openStore,
  snapshotOf,
  withPrices,
} from "../packages/processor/store/index.ts";
import { rowOf } from "../packages/processor/store/postgres/rows.ts";
import { MIGRATIONS } from "../packages/processor/store/postgres/schema/index.ts";
import { query, testPostgres } from "./support/postgres.ts";
import { modelStep, toolStep } from "./support/recorded-run.ts";
import { seeded } from "./support/spans.ts";
import { plain, storeContract } from "./support/store-contract/index.ts";
import { HOUR, NOW, runCosting, runOf, testStore, times } from "./support/stored-runs.ts";
import { tempFolder } from "./support/temp-folder.ts";
import { startWebhook } from "./support/webhook.ts";

const DAY = 24 * HOUR;
const postgres = testPostgres();

async function connect(url: string) {
  const store = await openPostgres(url);
  onTestFinished(() => store.close());
  return store;
}

const replicaOf = (own) => ({ journal: journalOf(own), openRuns: () => [], openRunsOf: () => [] });
const costsIn = (store) =>
  store.read(async (runs) => (await runs.dearest({}, 99)).map((run) => run.cost / 1e9));

/** A data folder, and a connection of its own. */
async function replica(url: string, runs = []) {
  const own = testStore(runs);
  nameJournal(own.store);
  own.store.setState("retention", own.store.retention);
  const store = await connect(url);
  return { own, store, publish: () => store.publish(replicaOf(own.store)) };
}

describe("the contract", () => storeContract(async () => connect(await postgres.database())));

describe("beyond it", () => {
  beforeEach(() => vi.spyOn(process.stderr, "write").mockReturnValue(true).mockRestore);

  it("gives the embedded store's totals from its roll-ups, and percentiles within 1%", async () => {
    const random = seeded(3);
    const pick = (name, count) => `${name}${Math.floor(random() * count)}`;
    const call = () =>
      modelStep(Math.round(10 ** (1 + 4 * random())), 9, { name: pick("m", 3), provider: pick("p", 2) });
    const make = () =>
      runOf([call(), toolStep(), ...times(Math.floor(random() * 3), call)], {
        ...{
          startedAt: NOW - 100 * DAY * random(),
          durationMs: 5000 * random(),
          fanOut: Math.floor(300 * random()),
        },
        ...{ taskClass: random() < 0.8 ? "busy" : pick("c", 3), tenant: pick("t", 4), user: pick("u", 30) },
        ...{ entryPoint: pick("/e", 2), refusals: Number(random() < 0.1), costUnknown: random() < 0.01 },
        status: random() < 0.1 ? "error" : "ok",
        shadow: random() < 0.1 ? { outcome: "stopped", cause: pick("limits.", 2), atStake: 1000 } : undefined,
        pathologies: random() < 0.1 ? [{ kind: "cycle", subject: "", steps: [], cost: 0, message: "" }] : [],
      });
    const runs = times(34_000, make);
    const { own, store, publish } = await replica(await postgres.database(), runs.slice(0, 15_000));
    await publish();
    own.clock.now += 20 * DAY;
    own.store.transaction(() => {
      for (const { traceId, spanId } of runs.slice(0, 900)) own.revise({ ...make(), traceId, spanId });
      for (const run of runs.slice(900, 1000)) own.store.remove(run);
    });
    own.add(runs.slice(15_000));
    await publish();

    const near = (actual, exact) => expect(Math.abs(actual - exact)).toBeLessThanOrEqual(exact / 100);
    const periods = [
      {},
      { since: NOW - 93.37 * DAY, until: NOW - 1.5 * HOUR },
      { since: NOW - 99 * DAY, taskClass: "busy" },
    ];
    const groupings = [
      "",
      "taskClass",
      "entryPoint",
      "tenant,day",
      "user",
      "model",
      "provider",
      "tenant,model,provider",
      "user,model",
      "tenant,user",
      "status",
      "tenant,shadowFinding",
    ];
    let inexact = 0;
    for (const filter of periods) {
      for (const by of groupings.map((list) => list.split(",").filter(Boolean))) {
        const question = { by, spreads: true, limit: 7, order: by.includes("day") ? "day" : "spend" };
        const ask = async (all) => Array.from((await all.summarise(filter, question)).groups, plain);
        const [ours, exact] = [await store.read(ask), await ask(snapshotOf([own.store]))];
        const sums = ({ cost, spreads, middle, firstAt, lastAt, histogram, ...rest }) => ({
          ...rest,
          counted: histogram.bins.reduce((count, bin) => count + bin.runs, 0),
        });
        expect(ours.map(sums)).toEqual(exact.map(sums));
        for (const [at, group] of ours.entries()) {
          const expected = { cost: exact[at].cost, ...exact[at].spreads };
          for (const [measure, spread] of Object.entries({ cost: group.cost, ...group.spreads }))
            for (const name of ["p50", "p95", "p99", "max", "total"])
              near(spread[name], expected[measure][name]);
          inexact += Number(group.cost.p50 !== exact[at].cost.p50);
        }
      }
    }
    expect(inexact).toBeGreaterThan(50);

    // The first month's partition goes, and its part of every roll-up with it.
    await store.expire({}, NOW + 416 * DAY);
    const left = own.store.select({ clock: "storedAt", since: NOW + DAY }).size;
    for (const by of [[], ["user"]]) {
      const { groups } = await store.read((all) => all.totals({}, { by }));
      expect([...groups].reduce((count, group) => count + group.runs, 0)).toBe(left);
    }
  });

  it("shows runs as plain rows to a role that may read only the views", async () => {
    const url = await postgres.database();
    const calls = [
      modelStep(1, 0, { provider: "openai" }),
      modelStep(2, 0, { provider: "openai", name: "mini" }),
    ];
    const runs = [runOf(calls, { tenant: "acme" }), runOf([toolStep()], { costUnknown: true })];
    await (await replica(url, runs)).publish();
    await query(
      url,
      "CREATE ROLE finance LOGIN; GRANT USAGE ON SCHEMA runledger TO finance; GRANT SELECT ON ALL TABLES IN SCHEMA runledger TO finance",
    );
    const finance = (sql) => query(url.replace("//postgres", "//finance"), sql);
    expect(await finance("SELECT * FROM runledger.runs ORDER BY cost_unknown")).toMatchObject([
      { tenant: "acme", cost_usd: "0.000007500", input_tokens: "3", started_at: new Date(runs[0].startedAt) },
      { cost_usd: null, cost_unknown: true },
    ]);
    const byModel = [
      { provider: "openai", model: "gpt-4o", calls: "1", cost_usd: "0.000002500" },
      { provider: "openai", model: "mini", calls: "1", cost_usd: "0.000005000" },
    ];
    expect(await finance("SELECT * FROM runledger.run_models ORDER BY model")).toMatchObject(byModel);
    expect(
      await finance("SELECT * FROM runledger.daily_spend WHERE day = '2026-01-15' ORDER BY model"),
    ).toMatchObject(byModel);
    await expect(finance("SELECT * FROM runledger_data.runs")).rejects.toThrow(/permission denied/);
  });

  it("is made once by replicas that start together", async () => {
    const url = await postgres.database();
    const replicas = await Promise.all(times(6, (n) => replica(url, [runCosting(n)])));
    await Promise.all(replicas.map(({ publish }) => publish()));
    expect(await costsIn(replicas[0].store)).toEqual([5, 4, 3, 2, 1, 0]);
  });

  it("converts a store of format 1, whose runs are then found and summed like new ones", async () => {
    const url = await postgres.database();
    const shadow = { outcome: "stopped", cause: "limits.tenant", atStake: 5e8 };
    const pathologies = [
      { kind: "cycle", subject: "\0", steps: [], cost: 0, message: '"shadow":{"outcome":"x"' },
    ];
    const earlier = [
      runCosting(1, { user: "ada", jobId: "Été-17", status: "error" }),
      runCosting(2, { user: "bo", shadow, pathologies }),
    ];
    const rows = earlier.map((run, number) => ({
      ...rowOf({ run: { ...run, priceVersion: "" }, storedAt: NOW, replica: 9, number, repriced: false }),
      shadowed: run.shadow !== undefined,
    }));
    await query(
      url,
      `CREATE SCHEMA runledger_data; SET search_path = runledger_data; SET timezone = 'UTC';
       CREATE TABLE state (key text PRIMARY KEY, value text NOT NULL); INSERT INTO state VALUES ('format', '1');
       ${MIGRATIONS[0]}
       CREATE TABLE runs_2026_01_01 PARTITION OF runs FOR VALUES FROM ('2026-01-01') TO ('2026-02-01');
       INSERT INTO runs SELECT * FROM json_populate_recordset(NULL::runs, $json$${JSON.stringify(rows)}$json$);
       INSERT INTO unrolled SELECT 1, * FROM runs`,
    );
    const { own, store, publish } = await replica(url, [runCosting(4, { user: "ada", shadow })]);
    await expect(costsIn(store)).rejects.toThrow(/older format/);
    await publish();
    own.clock.now += 40 * DAY;
    own.add([runCosting(8, { user: "bo" })]);
    await publish();

    const totals = (filter, by) =>
      store.read(async (all) =>
        Array.from((await all.totals(filter, { by: [by] })).groups, (group) =>
          [group.key[by], group.spend / 1e9, group.atStake / 1e9].join(" "),
        ),
      );
    expect(await totals({}, "status")).toEqual(["ok 14 1", "error 1 0"]);
    expect(await totals({ shadowed: true }, "shadowFinding")).toEqual(["stopped limits.tenant 6 1"]);
    expect(await totals({ taskClass: "research" }, "user")).toEqual(["bo 10 0.5", "ada 5 0.5"]);
    expect(await totals({ idPrefix: "été-1" }, "user")).toEqual(["ada 1 0"]);
    expect(await query(url, "SELECT sum(cost_usd)::int FROM runledger.daily_spend")).toEqual([{ sum: 15 }]);
  });

  it("refuses a newer format, an empty database and one that cannot hold every name", async () => {
    const url = await postgres.database();
    const { store, publish } = await replica(url);
    await expect(costsIn(store)).rejects.toThrow(/^postgres:\/\/127\S+ holds no store/);
    await publish();
    await query(url, "UPDATE runledger_data.state SET value = '99' WHERE key = 'format'");
    await expect(store.expire({}, NOW)).rejects.toThrow(/format 99.*Upgrade Runledger/);
    const latin = await replica(await postgres.database("ENCODING LATIN1 LOCALE 'C' TEMPLATE template0"));
    await expect(latin.publish()).rejects.toThrow(/use a UTF8 database/);
  });

  it("counts a run that two replicas had spans of once, by the one that saw it end", async () => {
    const url = await postgres.database();
    const run = runCosting(2);
    const [whole, part] = [
      await replica(url, [run]),
      await replica(url, [{ ...run, cost: 3e9, status: "incomplete" }]),
    ];
    await whole.publish();
    await part.publish();
    part.own.store.remove(run);
    await part.publish();
    expect(await costsIn(whole.store)).toEqual([2]);
  });

  it("misses nothing when a data folder or the database goes back to a backup", async () => {
    const url = await postgres.database();
    const { own, store, publish } = await replica(url, [runCosting(1)]);
    await publish();
    const backup = tempFolder();
    cpSync(own.dir, backup, { recursive: true });
    own.clock.now += 1000;
    own.add([runCosting(2)]);
    await publish();

    const restored = openStore(backup, () => NOW + 2000);
    for (const usd of [3, 4]) restored.add(runCosting(usd), "");
    await (await connect(url)).publish(replicaOf(restored));
    restored.close();
    expect(await costsIn(store)).toEqual([4, 3, 2, 1]);

    await query(url, "DROP SCHEMA runledger, runledger_data CASCADE");
    own.add([runCosting(5)]);
    await publish();
    expect(await costsIn(store)).toEqual([5, 2, 1]);
  });

  it("keeps what reprice did when a late span revises the run", async () => {
    const run = runCosting(1);
    const { own, store, publish } = await replica(await postgres.database(), [run]);
    await publish();
    await store.reprice({}, (stored) => withPrices(stored, () => ({ cost: 5e9, basis: "measured" })));
    const { traceId, spanId } = run;
    for (const late of [1, 2]) {
      own.revise(
        runOf([...run.steps, ...times(late, () => modelStep(7, 7, { cost: 2e9 }))], { traceId, spanId }),
      );
      await publish();
      expect(await costsIn(store)).toEqual([5 + 2 * late]);
    }
  });

  it("takes over the longer retention of a folder that joins it", async () => {
    const { own, store, publish } = await replica(await postgres.database(), [runCosting(1)]);
    own.store.setState("retention", { totalsMs: Infinity, stepsMs: 90 * DAY });
    await publish();
    await store.expire({}, NOW + 900 * DAY);
    expect(await costsIn(store)).toEqual([1]);
  });

  it("lets one replica judge the alerts, and silences one that has lost its claim", async () => {
    const url = await postgres.database();
    const webhook = await startWebhook();
    const { store, publish } = await replica(
      url,
      times(100, (n) => runCosting(n < 95 ? 0.01 : 1)),
    );
    await publish();
    const policy = definePolicy({ alerts: { webhook: webhook.url } });
    const [first, second] = ["a", "b"].map((id) => new Alerts({ store, policy }, store.alertStore(id)));
    expect([await first.claim(), await second.claim()]).toEqual([true, false]);

    // The first freezes, and goes on with its check when it wakes.
    await query(url, "UPDATE runledger_data.alerts SET held_until = now()");
    expect(await second.claim()).toBe(true);
    for (const alerts of [second, first]) await alerts.check(NOW);
    for (const alerts of [first, second]) await alerts.deliver(NOW);
    expect(webhook.received).toMatchObject([{ kind: "tail_ratio" }]);
    expect([await first.claim(), first.open()]).toEqual([false, second.open()]);
  });
});
