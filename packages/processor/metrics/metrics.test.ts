import { expect, it } from "vitest";
import { HOUR, runCosting, testStore, times } from "../../../test/support/stored-runs.ts";
import { definePolicy } from "../../core/index.ts";
import { embeddedStore } from "../store/index.ts";
import { createMetrics } from "./index.ts";

function setUp(runs, { policy = {}, open = [] } = {}) {
  const bench = testStore(runs);
  const start = () =>
    createMetrics({
      store: bench.store,
      policy: definePolicy(policy),
      openRuns: () => open,
      openAlerts: () => [],
      now: () => bench.clock.now,
    });
  let metrics = start();
  return {
    ...bench,
    restart() {
      bench.restart();
      metrics = start();
    },
    /** Each series' value, by all that stands before it on its line. */
    scrape() {
      const samples = metrics
        .render()
        .match(/^[^#\n].*$/gm)
        .map((line) => /^(.*) (\S+)$/s.exec(line));
      const series = new Map(samples.map(([, name, value]) => [name, Number(value)]));
      expect(series.size).toBe(samples.length);
      return series;
    },
  };
}

const of = (series, name, labels = "") => series.get(`runledger_${name}{task_class="research"${labels}}`);
const valuesOf = (series, name) =>
  [...series.keys()].flatMap(
    (key) => new RegExp(`^runledger_${name}\\{\\w+="(.*)"\\}$`, "s").exec(key)?.[1] ?? [],
  );

it("exposes a class's distribution, ratio, refusals, spend and open runs", () => {
  const runs = times(100, (n) =>
    runCosting(n < 97 ? 0.1 : 3, { tenant: "acme", status: n < 4 ? "exhausted" : "ok", estimatedCost: 1e6 }),
  );
  const open = [2e9, 5e9].map((cost) => ({ taskClass: "research", cost }));
  const series = setUp(runs, { open }).scrape();
  const expected = {
    run_cost_usd_count: 100,
    run_cost_usd_sum: 18.7,
    window_run_cost_usd_count: 100,
    runs_total: 100,
    spend_usd_total: 18.7,
    estimated_spend_usd_total: 0.1,
    window_spend_usd_per_hour: 18.7,
    refused_runs_total: 4,
    window_refused_runs: 4,
    median_cost_usd: 0.1,
    tail_cost_usd: 3,
    tail_ratio: 30,
    open_runs: 2,
    open_run_spend_usd: 7,
    open_run_max_spend_usd: 5,
  };
  expect(Object.fromEntries(Object.keys(expected).map((name) => [name, of(series, name)]))).toEqual(expected);
  expect(of(series, "run_cost_usd_bucket", ',le="0.1"')).toBe(97);
  expect(of(series, "run_cost_usd_bucket", ',le="0.09085"')).toBe(0);
  expect(of(series, "run_outcomes_total", ',status="exhausted"')).toBe(4);
  expect(of(series, "tokens_total", ',token_class="output"')).toBe(10_000);
  expect(of(series, "alert_threshold", ',kind="tail_ratio"')).toBe(10);
  expect(series.get('runledger_tenant_run_cost_usd_sum{tenant="acme"}')).toBe(18.7);
  expect(valuesOf(series, "entry_point_run_cost_usd_sum")).toEqual([]);
});

it("counts a revised run once, and lets no counter fall", () => {
  const run = runCosting(1, { status: "incomplete" });
  const bench = setUp([run]);
  const before = bench.scrape();
  bench.revise({ ...run, cost: 2e9, status: "ok" });
  bench.revise({ ...run, cost: 5e9, status: "ok" });
  const after = bench.scrape();
  expect(["runs_total", "run_cost_usd_count", "spend_usd_total"].map((name) => of(after, name))).toEqual([
    1, 1, 5,
  ]);
  expect(of(after, "window_run_cost_usd_bucket", ',le="1"')).toBe(0);
  const counters = [...before].filter(([name]) => /^runledger_run_|_total/.test(name));
  expect(counters).not.toEqual([]);
  for (const [name, value] of counters) expect(after.get(name), name).toBeGreaterThanOrEqual(value);

  bench.add(times(3, () => runCosting(1)));
  expect(of(bench.scrape(), "run_cost_usd_bucket", ',le="1"')).toBe(3);
});

it("carries on after a restart, with what was stored since the last scrape", () => {
  const first = runCosting(1);
  const bench = setUp([first]);
  bench.scrape();
  bench.add([runCosting(2)]);
  bench.revise({ ...first, cost: 4e9 });
  bench.restart();
  expect(["runs_total", "spend_usd_total", "tail_ratio"].map((name) => of(bench.scrape(), name))).toEqual([
    2, 6, 2,
  ]);
});

it("drops old runs from the window and keeps them in the totals, even once they have expired", async () => {
  const bench = setUp([runCosting(1), runCosting(1, { taskClass: "slow" })], {
    policy: { classes: { slow: { alerts: { window: "1d" } } } },
  });
  bench.scrape();
  bench.clock.now += 2 * HOUR;
  expect(valuesOf(bench.scrape(), "window_run_cost_usd_count")).toEqual(["slow"]);
  await embeddedStore(bench.store).expire({ totalsMs: HOUR }, bench.clock.now);
  expect(of(bench.scrape(), "runs_total")).toBe(1);
});

it("counts a run whose cost is unknown, but in no distribution of cost", () => {
  const series = setUp([runCosting(1), ...times(2, () => runCosting(0, { costUnknown: true }))]).scrape();
  const names = ["runs_total", "run_cost_usd_count", "window_run_cost_usd_count", "median_cost_usd"];
  expect(names.map((name) => of(series, name))).toEqual([3, 1, 1, 1]);
});

it("has no ratio for a zero median", () => {
  const series = setUp([0, 0, 9].map((usd) => runCosting(usd))).scrape();
  expect(of(series, "tail_ratio")).toBeUndefined();
  expect(of(series, "window_run_cost_usd_bucket", ',le="0"')).toBe(2);
});

it("caps a label's values, keeping busy and configured classes, and frees the places of idle ones", () => {
  const junk = times(5000, (n) => runCosting(1, { taskClass: `/orders/${n}` }));
  const bench = setUp([...junk, runCosting(1), runCosting(1)], {
    policy: { processor: { maxLabelValues: 2 }, classes: { named: {} } },
  });
  expect(valuesOf(bench.scrape(), "runs_total")).toEqual(["research", "/orders/0", "(other)"]);
  bench.add([runCosting(1, { taskClass: "named" }), runCosting(1, { taskClass: "new" })]);
  const series = bench.scrape();
  expect(valuesOf(series, "runs_total").sort()).toEqual(["(other)", "/orders/0", "named", "research"]);
  expect(series.get('runledger_runs_total{task_class="(other)"}')).toBe(5000);
  expect(valuesOf(series, "alert_min_runs")).not.toContain("(other)");

  bench.clock.now += 25 * HOUR;
  bench.add([runCosting(1), runCosting(1, { taskClass: "named" }), runCosting(1, { taskClass: "new" })]);
  expect(valuesOf(bench.scrape(), "runs_total").sort()).toEqual(["(other)", "named", "new", "research"]);
});

it("keeps any name inside its label, and never writes one series twice", () => {
  const long = "x".repeat(300);
  const names = ['a"} 1\nforged{b="\\', `${long}1`, `${long}2`, "\ud800", "\ud801", "(other)"];
  const series = setUp(names.map((taskClass) => runCosting(1, { taskClass }))).scrape();
  expect(valuesOf(series, "runs_total")).toEqual([
    'a\\"} 1\\nforged{b=\\"\\\\',
    long.slice(0, 200),
    "\ufffd",
    "(other)",
  ]);
  expect(valuesOf(series, "alert_min_runs")).not.toContain("(other)");
});

it("counts what shadow mode found, on top of figures that were saved without it", () => {
  const { scrape, store, add, restart } = setUp([runCosting(1)]);
  expect([...scrape().keys()].join()).not.toContain("shadow");
  const saved = store.state("metrics");
  for (const [, { actual, shown }] of saved.totals[0].tallies)
    for (const figures of [actual, shown]) figures.length -= 2;
  store.setState("metrics", saved);
  add(
    times(2, () => runCosting(1, { shadow: { outcome: "stopped", cause: "limits.tenant", atStake: 25e7 } })),
  );
  restart();
  const series = scrape();
  expect(of(series, "shadow_runs_total", ',outcome="stopped",cause="limits"')).toBe(2);
  expect(of(series, "shadow_at_stake_usd_total", ',outcome="stopped",cause="limits"')).toBe(0.5);
  expect(of(series, "shadow_runs_total", ',outcome="degraded",cause="limits"')).toBe(0);
  expect(of(series, "runs_total")).toBe(3);
});
