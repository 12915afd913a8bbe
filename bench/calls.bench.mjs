// The CPU that Runledger adds to a model call, beside other instrumentations of the OpenAI SDK.
// Each exports its spans over OTLP to another process: the peers through a NodeSDK, Runledger by itself.
import { startRace } from "./agent/race.mjs";
import { printRow } from "./measure.mjs";
import { installPeers } from "./peers/load.mjs";

installPeers();

const OURS = { withRun: "in withRun", unmodified: "no code change" };

const ROWS = [
  {
    work: "1 KB",
    workload: { type: "chat", bytes: 1000, cap: 1024 },
    // V8 takes some 10,000 calls to finish optimising each process.
    rounds: { jobs: 100, warmUpRounds: 13 },
    peer: "openInference",
    atMost: 1.5,
  },
  {
    work: "200 KB",
    workload: { type: "chat", count: 79, bytes: 200_000, cap: 1024, ceilings: { usd: 100 } },
    rounds: { jobs: 10 },
    peer: "traceloop",
    atMost: 0.5,
  },
];

const race = await startRace({
  none: "no-sdk",
  withRun: "no-sdk",
  unmodified: "no-sdk",
  openInference: "exporting",
  traceloop: "exporting",
});
for (const { work, workload, rounds, peer, atMost } of ROWS) {
  const us = await race.measure(workload, { rounds: 15, ...rounds });
  for (const [name, how] of Object.entries(OURS)) {
    printRow({
      work: `${work}, ${how}: ${peer}`,
      ours: us[name] - us.none,
      beside: us[peer] - us.none,
      atMost,
    });
  }
  console.log(`  The bare call takes ${Math.round(us.none)} µs.`);
}
race.stop();
