// The CPU that Runledger adds to a call inside withRun: in other providers' formats with plain fetch, and on openai 7.
import { startRace } from "./agent/race.mjs";
import { printRow } from "./measure.mjs";
import { installPeers } from "./peers/load.mjs";

installPeers();
const race = await startRace({ none: "no-sdk", withRun: "no-sdk" });

for (const format of ["anthropic", "responses", "gemini"]) {
  for (const [count, bytes, jobs] of [
    [1, 1000, 100],
    [9, 10_000, 50],
    [79, 200_000, 10],
  ]) {
    const us = await race.measure(
      { type: "post", format, count, bytes, ceilings: { usd: 100 } },
      { jobs, warmUpRounds: 4 },
    );
    printRow({ work: `Added to a call of ${bytes / 1000} KB, ${format}`, ours: us.withRun - us.none });
  }
}
const us = await race.measure(
  { type: "chat", bytes: 1000, cap: 1024, newest: true },
  { jobs: 100, warmUpRounds: 8 },
);
printRow({ work: "Added to a call of 1 KB through openai 7", ours: us.withRun - us.none });
race.stop();
