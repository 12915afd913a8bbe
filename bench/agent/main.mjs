// One contender's process. For each message from its parent it runs a workload and sends back the CPU time.
import { setImmediate } from "node:timers/promises";
import { cpuPerCall } from "../measure.mjs";
import { requirePeer } from "../peers/load.mjs";
import { contenders, startHostSdk } from "./contenders.mjs";
import { installProvider, ORIGIN, provider } from "./provider.mjs";
import { workloads } from "./workloads.mjs";

/** With an origin, calls go there over the real `fetch`. */
const [name, sdk, origin] = process.argv.slice(2);
let dropped = 0;

if (!origin) installProvider();
const flushSdk =
  sdk === "no-sdk" ? undefined : await startHostSdk(sdk === "dropping" ? () => dropped++ : undefined);
const { around = (job) => job(), flush = flushSdk } = await contenders[name]();

/** The peers need openai 6. */
async function clientFor({ newest }) {
  const { OpenAI } = newest ? await import("openai") : requirePeer("openai");
  return new OpenAI({ apiKey: "bench", baseURL: `${origin ?? ORIGIN}/v1`, maxRetries: 0 });
}

const made = new Map();

process.on("message", async ({ workload, jobs }) => {
  const key = JSON.stringify(workload);
  if (!made.has(key)) made.set(key, workloads[workload.type](await clientFor(workload), workload));
  const { calls, job } = made.get(key);
  dropped = 0;
  const us = await cpuPerCall(async () => {
    for (let done = 0; done < jobs; done++) {
      await around(job, workload.ceilings);
      // Real calls wait for the network, and exporters do their work meanwhile.
      await setImmediate();
    }
    await flush?.();
  });
  const { received } = provider;
  process.send({ us: us / jobs / calls, calls: jobs * calls, dropped, bodyEnd: received.slice(-200) });
});
process.on("disconnect", () => process.exit());
process.send("ready");
