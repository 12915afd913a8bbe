// The CPU that Runledger adds to a model call, beside other instrumentations of the OpenAI SDK.
import { startRace } from "./agent/race.mjs";
import { printRow } from "./measure.mjs";
import { installPeers } from "./peers/load.mjs";

installPeers();

const OURS = { withRun: "in withRun", unmodified: "no code change" };
const roomy = { usd: 100 };
const small = { type: "chat", bytes: 1000, cap: 1024 };
const large = { count: 79, bytes: 200_000 };

/** The peers need an SDK. Runledger exports by itself, and uses an SDK if the application has one. */
const SETUPS = {
  "Each exports its spans over OTLP, to another process": { ours: "no-sdk", peers: "exporting" },
  "Each records through one kind of SDK, which drops the spans": { ours: "dropping", peers: "dropping" },
};

const ROWS = [
  ["1 KB", small, { jobs: 100, warmUpRounds: 13 }, "openInference", 1],
  ["1 KB, no cap", { type: "chat", bytes: 1000 }, { jobs: 100 }, "openInference", 1],
  [
    "1 KB, 5 chunks",
    { type: "stream", bytes: 1000, chunks: 5, cap: 1024 },
    { jobs: 100, warmUpRounds: 4 },
    "openInference",
    1,
  ],
  [
    "Tool loop of 5 turns",
    { type: "toolLoop", calls: 5 },
    { jobs: 200, warmUpRounds: 4 },
    "openInference",
    1,
  ],
  ["200 KB", { type: "chat", ...large, cap: 1024, ceilings: roomy }, { jobs: 10 }, "traceloop", 0.5],
  [
    "200 KB, cap lowered",
    { type: "chat", ...large, calls: 1, ceilings: { usd: 0.4 } },
    { jobs: 100, warmUpRounds: 4, sent: '"max_tokens"', withRunOnly: true },
    "traceloop",
    0.5,
  ],
  [
    "200 KB, usage asked for",
    { type: "stream", ...large, chunks: 5, cap: 1024, ceilings: roomy },
    { jobs: 10, sent: '"include_usage"' },
    "traceloop",
    0.5,
  ],
];

for (const [title, { ours, peers }] of Object.entries(SETUPS)) {
  console.log(title);
  const race = await startRace({
    none: "no-sdk",
    withRun: ours,
    unmodified: ours,
    openInference: peers,
    traceloop: peers,
    official: peers,
  });
  // The rows are for a process that V8 has finished optimising, which takes each some 10,000 calls.
  const { none: bare, ...cold } = await race.measure(small, { jobs: 100, rounds: 1, warmUpRounds: 0 });
  const addedCold = Object.entries(cold).map(([name, us]) => `${name} adds ${Math.round(us - bare)} µs`);
  console.log(`  Over its first 1,000 calls of 1 KB, ${addedCold.join(", ")}.`);
  for (const [work, workload, options, peer, atMost] of ROWS) {
    const { none, ...us } = await race.measure(workload, { rounds: 15, ...options });
    for (const [name, how] of Object.entries(OURS)) {
      if (options.withRunOnly && name !== "withRun") continue;
      printRow({ work: `${work}, ${how}: ${peer}`, ours: us[name] - none, beside: us[peer] - none, atMost });
    }
    const others = Object.keys(us).filter((name) => !(name in OURS) && name !== peer);
    const added = others.map((name) => `${name} adds ${Math.round(us[name] - none)} µs`);
    console.log(`  The bare call takes ${Math.round(none)} µs; ${added.join(", ")}.`);
  }
  race.stop();
}
