// One contender's process. For each message from its parent it runs a workload and sends back the CPU time.
import { setImmediate } from "node:timers/promises";
import { cpuPerCall } from "../measure.mjs";
import { requirePeer } from "../peers/load.mjs";
import { contenders } from "./contenders.mjs";
import { installProvider, ORIGIN } from "./provider.mjs";
import { workloads } from "./workloads.mjs";

installProvider();
const { around = (job) => job(), flush } = await contenders[process.argv[2]]();
const { OpenAI } = requirePeer("openai");
const client = new OpenAI({ apiKey: "bench", baseURL: `${ORIGIN}/v1`, maxRetries: 0 });

const made = new Map();

process.on("message", async ({ workload, jobs }) => {
  const key = JSON.stringify(workload);
  if (!made.has(key)) made.set(key, workloads[workload.type](client, workload));
  const { calls, job } = made.get(key);
  const us = await cpuPerCall(async () => {
    for (let done = 0; done < jobs; done++) {
      await around(job, workload.ceilings);
      // Real calls wait for the network, and exporters do their work meanwhile.
      await setImmediate();
    }
    await flush?.();
  });
  process.send({ us: us / jobs / calls, calls: jobs * calls });
});
process.on("disconnect", () => process.exit());
process.send("ready");
