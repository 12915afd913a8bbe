// A streamed call with Runledger, beside the same with no instrumentation.
import { startRace } from "./agent/race.mjs";
import { startStreamServer } from "./agent/stream-server.mjs";
import { printRow } from "./measure.mjs";
import { installPeers } from "./peers/load.mjs";

installPeers();
const entrants = { none: "no-sdk", withRun: "no-sdk", unmodified: "no-sdk", context: "no-sdk" };

async function compare(race, work, stream, rounds) {
  const us = await race.measure(
    { type: "stream", bytes: 1000, cap: stream.chunks + 24, calls: 5, ...stream },
    rounds,
  );
  const row = (how, ours) =>
    printRow({
      work: `${work}, ${how}`,
      ours: ours / 1000,
      beside: us.none / 1000,
      unit: "ms",
      atMost: 1.15,
    });
  row("no code change", us.unmodified);
  row("in withRun", us.withRun);
  console.log(
    `  An AsyncLocalStorage alone, which withRun needs, makes it ${(us.context / us.none).toFixed(2)}×.`,
  );
}

const stubbed = await startRace(entrants);
// A few long streams would leave the code that runs once a call uncompiled.
await stubbed.measure(
  { type: "stream", bytes: 1000, chunks: 5, cap: 1024 },
  { jobs: 100, rounds: 1, warmUpRounds: 7 },
);
await compare(stubbed, "500 chunks", { chunks: 500 }, { jobs: 16, rounds: 11, warmUpRounds: 2 });
await compare(stubbed, "5,000 chunks", { chunks: 5000 }, { jobs: 1, warmUpRounds: 1 });
stubbed.stop();

const overSocket = await startRace(entrants, await startStreamServer(500));
await compare(
  overSocket,
  "500 chunks over a socket",
  { chunks: 500, calls: 10, atOnce: true },
  { jobs: 1, rounds: 11, warmUpRounds: 8 },
);
overSocket.stop();
