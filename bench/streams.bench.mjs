// The CPU that Runledger adds to a stream of 500 chunks over a socket, beside OpenInference. Each exports its spans.
import { startRace } from "./agent/race.mjs";
import { startStreamServer } from "./agent/stream-server.mjs";
import { printRow } from "./measure.mjs";
import { installPeers } from "./peers/load.mjs";

installPeers();
const chunks = 500;
const race = await startRace(
  { none: "no-sdk", withRun: "no-sdk", unmodified: "no-sdk", openInference: "exporting" },
  await startStreamServer(chunks),
);
const us = await race.measure(
  { type: "stream", bytes: 1000, cap: 1024, chunks, calls: 10 },
  { jobs: 1, rounds: 11, warmUpRounds: 8 },
);
race.stop();

const added = (name) => (us[name] - us.none) / 1000;
for (const [name, how] of Object.entries({ withRun: "in withRun", unmodified: "no code change" })) {
  printRow({
    work: `${chunks} chunks, ${how}: openInference`,
    ours: added(name),
    beside: added("openInference"),
    unit: "ms",
  });
}
console.log(`  The bare stream takes ${(us.none / 1000).toFixed(1)} ms.`);
