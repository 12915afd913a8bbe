// The CPU that Runledger adds to a model call, beside other instrumentations of the OpenAI SDK.
// Each exports its spans over OTLP, to another process.
import { startRace } from "./agent/race.mjs";
import { printRow } from "./measure.mjs";
import { installPeers } from "./peers/load.mjs";

installPeers();

const OURS = { withRun: "in withRun", unmodified: "no code change" };
const small = { bytes: 1000, cap: 1024 };
const large = { count: 79, bytes: 200_000, cap: 1024, ceilings: { usd: 100 } };

// V8 has finished optimising after some 10,000 calls, so the first row warms up for that long.
const ROWS = [
  ["1 KB", { type: "chat", ...small }, { jobs: 100, warmUpRounds: 10 }, "openInference", 1.5],
  ["1 KB, 500 chunks", { type: "stream", ...small, chunks: 500 }, { jobs: 4 }, "openInference"],
  ["200 KB", { type: "chat", ...large }, { jobs: 10 }, "traceloop", 0.5],
];

const race = await startRace(["none", "withRun", "unmodified", "openInference", "traceloop", "official"]);
for (const [work, workload, options, peer, atMost] of ROWS) {
  const { none, ...us } = await race.measure(workload, options);
  for (const [name, how] of Object.entries(OURS))
    printRow({ work: `${work}, ${how}: ${peer}`, ours: us[name] - none, beside: us[peer] - none, atMost });
  const others = Object.keys(us).filter((name) => !(name in OURS) && name !== peer);
  const added = others.map((name) => `${name} adds ${Math.round(us[name] - none)} µs`);
  console.log(`  The bare call takes ${Math.round(none)} µs; ${added.join(", ")}.`);
}
race.stop();
