// Writes a store of a million runs, then times what /metrics, alerts and `report` ask of it.
// Usage: node bench/queries.bench.mjs [RUNS]
import { statSync } from "node:fs";
import { join } from "node:path";
import { definePolicy } from "../dist/core/index.js";
import { evaluate } from "../dist/processor/alerts/evaluate.js";
import { createMetrics } from "../dist/processor/metrics/index.js";
import { embeddedStore } from "../dist/processor/store/index.js";
import { commandCpu } from "./command.mjs";
import { cpuPerCall, interleave, printRow } from "./measure.mjs";
import { DAY_MS, END, RUNS, usualClasses, withStore } from "./stored-runs.mjs";

async function timeRow(work, sample) {
  const { ms } = await interleave({ ms: sample }, { rounds: 3, warmUpRounds: 0 });
  printRow({ work, ours: ms, unit: "ms", atMost: 1000 });
}

const timeQuery = (work, query) => timeRow(work, async () => (await cpuPerCall(query)) / 1000);

const timeReport = (dir, by) =>
  timeRow(`  report --by ${by}`, () => commandCpu(["report", "--data", dir, "--by", by]));

const sources = (store) => ({ store, policy: definePolicy({}), openRuns: () => [], openAlerts: () => [] });
const size = RUNS.toLocaleString("en-US");

/** `now` sets how many of the month's runs are in the windows of metrics and alerts. */
async function timeWatching(title, store, now) {
  const metrics = createMetrics({ ...sources(store), now: () => now });
  await timeQuery(`${title}: a scrape of /metrics`, () => metrics.render());
  const alerting = { ...sources(store), store: embeddedStore(store) };
  const { open } = await evaluate([], alerting, now);
  await timeQuery("  a check of the alerts", () => evaluate(open, alerting, now));
}

await withStore({ classOf: usualClasses }, async ({ store, dir, writeUs }) => {
  printRow({ work: "Storing a run of 16 steps", ours: writeUs / RUNS });
  printRow({ work: "  its size on disk", ours: statSync(join(dir, "runs.db")).size / RUNS, unit: "B" });
  await timeWatching(`With ${size} runs`, store, END);
  for (const by of ["class", "tenant,day", "user", "model"]) await timeReport(dir, by);
});

await withStore({ classOf: (index) => `/orders/${index}` }, async ({ store, dir }) => {
  await timeWatching(`${size} classes in the window`, store, END - 30 * DAY_MS);
  await timeReport(dir, "class");
});
