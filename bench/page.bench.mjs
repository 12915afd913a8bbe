// Writes a store of a million runs, and times each view of the web page over HTTP, from a fresh snapshot.
// Usage: node bench/page.bench.mjs [RUNS]
import { monitorEventLoopDelay } from "node:perf_hooks";
import { printRow } from "./measure.mjs";
import { timeUsualViews, withPage } from "./page-views.mjs";
import { RUNS, usualClasses, withStore } from "./stored-runs.mjs";

const size = RUNS.toLocaleString("en-US");

await withStore({ classOf: usualClasses }, ({ store, dir }) =>
  withPage({ folders: [dir] }, async (timeView) => {
    const [run] = store.select().pick([0]).summaries();
    const pauses = monitorEventLoopDelay({ resolution: 1 });
    pauses.enable();
    await timeUsualViews(timeView, { size, run });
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
