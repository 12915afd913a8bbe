// What `runledger exec` adds to a model call with a 10 KB prompt. This process plays the part of exec.
import { fork, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runCommand } from "../dist/gateway/index.js";
import { cpuPerCall, median, printRow } from "./measure.mjs";

const CALLS = 2000;
const ROUNDS = 3;

const provider = fork(join(import.meta.dirname, "exec/provider.mjs"));
const [addresses] = await once(provider, "message");
Object.assign(process.env, addresses, { OTEL_TRACES_EXPORTER: "none" });
const folder = mkdtempSync(join(tmpdir(), "runledger-bench-"));
const file = join(folder, "times.json");
const client = [process.execPath, join(import.meta.dirname, "exec/client.mjs"), file, String(CALLS)];

async function underExec([program, ...args]) {
  const { summary } = await runCommand(program, args, { ceilings: { usd: 1000 } });
  if (summary.modelCalls !== CALLS) throw new Error(`The gate saw ${summary.modelCalls} of ${CALLS} calls.`);
}

const ways = {
  direct: () => spawnSync(client[0], client.slice(1), { stdio: "inherit" }),
  // Without NODE_OPTIONS, Node is a program like any other.
  "through the base URL": () => underExec(["env", "NODE_OPTIONS=", ...client]),
  "from a Node child": () => underExec(client),
};
const samples = Object.fromEntries(Object.keys(ways).map((name) => [name, []]));
for (let round = 0; round < ROUNDS; round++) {
  for (const [name, run] of Object.entries(ways)) {
    const gateUs = (await cpuPerCall(run)) / CALLS;
    const times = JSON.parse(readFileSync(file, "utf8"));
    samples[name].push({ ...times, cpuUs: times.cpuUs + gateUs });
  }
}
provider.disconnect();
rmSync(folder, { recursive: true });

function compare(work, name, figure) {
  const [ours, beside] = [name, "direct"].map(
    (way) => median(samples[way].map((sample) => sample[figure])) / 1000,
  );
  printRow({ work: `${work} ${name}`, ours: ours - beside, unit: "ms" });
}
for (const name of Object.keys(ways).slice(1)) {
  compare("CPU added to a call", name, "cpuUs");
  compare("Latency added to a call", name, "latencyUs");
}
compare("CPU added at start-up", "from a Node child", "startUs");
