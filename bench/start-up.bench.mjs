// The CPU that `--import runledger/register` adds to the start of a process, beside a NodeSDK with one instrumentation.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { startSink } from "./agent/race.mjs";
import { interleave, printRow } from "./measure.mjs";

await startSink();
const folder = mkdtempSync(join(tmpdir(), "runledger-bench-"));

function file(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

const classes = [1, 2, 3, 4, 5].map((i) => `  c${i}: { match: { route: /c${i} }, ceilings: { usd: 1 } }`);
const policy = file("policy.yaml", `defaults: { ceilings: { usd: 2 } }\nclasses:\n${classes.join("\n")}`);
const script = file("script.mjs", "console.log(JSON.stringify(process.cpuUsage()));");

/** Milliseconds of CPU until the script starts. */
const cpuWith = (preload) => async () => {
  const args = preload ? ["--import", new URL(preload, import.meta.url).href, script] : [script];
  const { stdout } = await promisify(execFile)(process.execPath, args, {
    env: { ...process.env, RUNLEDGER_CONFIG: policy },
  });
  const { user, system } = JSON.parse(stdout);
  return (user + system) / 1000;
};

const ms = await interleave(
  {
    bare: cpuWith(),
    ours: cpuWith("../dist/instrumentation/preload.js"),
    sdk: cpuWith("agent/node-sdk.mjs"),
  },
  { rounds: 11 },
);
rmSync(folder, { recursive: true });

printRow({
  work: "register, 5 task classes: NodeSDK",
  ours: ms.ours - ms.bare,
  beside: ms.sdk - ms.bare,
  unit: "ms",
  atMost: 1,
});
console.log(`  Node alone starts in ${Math.round(ms.bare)} ms.`);
