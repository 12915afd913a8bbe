// Serves the web page, and times its views over HTTP.
import { once } from "node:events";
import { createServer } from "node:http";
import { definePolicy } from "../dist/core/index.js";
import { createPage } from "../dist/processor/page/index.js";
import { cpuPerCall, interleave, printRow } from "./measure.mjs";

/** `otherCpuMs` gives the CPU time that any other process has spent on the answers so far. */
export async function withPage(location, measure, otherCpuMs = () => 0) {
  const page = createPage({
    location,
    policy: definePolicy({}),
    openAlerts: () => [],
    store: { openRuns: () => ({ count: 0, dearest: [] }), openRunsOf: () => [] },
    intake: () => ({}),
    catchUp() {},
    control() {},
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
    async function sample() {
      const before = otherCpuMs();
      return (await cpuPerCall(() => Promise.all(paths.map(get)))) / 1000 + otherCpuMs() - before;
    }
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

export async function timeUsualViews(timeView, { size, run: { traceId, spanId } }) {
  const timeClass = (work, query) =>
    timeView(work, `class?${query}`, `versions?${query}`, `filters?${query}`, "live");
  const timeRuns = (work, query) => timeView(work, `runs?${query}`, `filters?classes=1&${query}`);
  const timeSpend = (work, by, query = "") =>
    timeView(work, `spend?by=${by}&${query}`, `runs?${query}`, `filters?${query}`, "live");

  const filters = "since=7d&tenant=tenant-1&entryPoint=/route/1&serviceVersion=1.9";
  await timeView(`The page with ${size} runs: task classes`, "classes", "filters", "live");
  await timeView("  the same over 30 days", "classes?since=30d", "filters?since=30d", "live");
  await timeView("  the same under four filters", `classes?${filters}`, `filters?${filters}`, "live");
  await timeClass("  a class with half the runs", "class=research");
  await timeClass("  the same over 7 days", "class=research&since=7d");
  await timeClass("  a class with a fortieth", "class=class-3");
  await timeView("  one run", `run?trace=${traceId}&span=${spanId}`, "live");
  await timeView("  finding it by the start of its id", `runs?id=${spanId.slice(0, 8)}`);
  await timeView("  finding a job by its id", "runs?id=job-987652");
  await timeRuns("  all runs, dearest first", "");
  await timeRuns("  the same with the most steps first", "sort=steps");
  await timeRuns("  those that failed", "status=error");
  for (const by of ["tenant", "user", "model", "provider", "tenant,day", "tenant,user"])
    await timeSpend(`  spend by ${by}`, by);
  await timeSpend("  spend by user over 30 days", "user", "since=30d");
  await timeSpend("  spend by user in the class with half the runs", "user", "class=research");
  await timeSpend("  one tenant's spend by user", "user", "tenant=tenant-1");
  await timeView("  the CSV of spend by tenant,model", "spend.csv?by=tenant,model");
}
