// Writes a store of a million runs, and times each view of the web page over HTTP, from a fresh snapshot.
// Usage: node bench/page.bench.mjs [RUNS]
import { once } from "node:events";
import { createServer } from "node:http";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { definePolicy } from "../dist/core/index.js";
import { createPage } from "../dist/processor/page/index.js";
import { cpuPerCall, interleave, printRow } from "./measure.mjs";
import { RUNS, usualClasses, withStore } from "./stored-runs.mjs";

async function withPage(location, measure) {
  const page = createPage({
    location,
    policy: definePolicy({}),
    openAlerts: () => [],
    store: { openRuns: () => ({ count: 0, dearest: [] }), openRunsOf: () => [] },
    intake: () => ({}),
    catchUp() {},
  });
  const server = createServer(page.serve).listen(0, "127.0.0.1");
  await once(server, "listening");
  async function get(path) {
    const response = await fetch(`http://127.0.0.1:${server.address().port}/api/${path}`);
    const text = await response.text();
    if (!response.ok) throw new Error(`${path} answered ${response.status}: ${text}`);
  }
  /** Every request that the view makes. The CPU time is that of all threads. */
  async function timeView(work, ...paths) {
    const sample = async () => (await cpuPerCall(() => Promise.all(paths.map(get)))) / 1000;
    const { ms } = await interleave({ ms: sample }, { rounds: 3, warmUpRounds: 0 });
    printRow({ work, ours: ms, unit: "ms", atMost: 1000 });
  }
  try {
    await get("live");
    await measure(timeView);
  } finally {
    server.close();
    await page.close();
  }
}

const size = RUNS.toLocaleString("en-US");

await withStore({ classOf: usualClasses }, ({ store, dir }) =>
  withPage({ folders: [dir] }, async (timeView) => {
    const [{ traceId, spanId }] = store.select().pick([0]).summaries();
    const filters = "since=7d&tenant=tenant-1&entryPoint=/route/1&serviceVersion=1.9";
    const pauses = monitorEventLoopDelay({ resolution: 1 });
    pauses.enable();
    await timeView(`The page with ${size} runs: task classes`, "classes", "filters", "live");
    await timeView("  the same under four filters", `classes?${filters}`, "filters?since=7d", "live");
    await timeView("  a class with half the runs", "class?class=research", "filters?class=research", "live");
    await timeView("  one run", `run?trace=${traceId}&span=${spanId}`, "live");
    for (const by of ["tenant", "user", "model", "tenant,day"]) {
      await timeView(`  spend by ${by}`, `spend?by=${by}`, "filters");
    }
    await timeView("  the CSV of spend by tenant,model", "spend.csv?by=tenant,model");
    pauses.disable();
    printRow({
      work: "  the longest pause of the thread that takes spans",
      ours: pauses.max / 1e6,
      unit: "ms",
    });
  }),
);

await withStore({ classOf: (index) => `/orders/${index}` }, ({ dir }) =>
  withPage({ folders: [dir] }, (timeView) =>
    timeView(`The page with ${size} class names`, "classes", "filters"),
  ),
);
