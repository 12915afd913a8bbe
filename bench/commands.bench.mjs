// Times each command through the command line, at a usual size and at ten times it.
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { commandCpu } from "./command.mjs";
import { interleave, printRow } from "./measure.mjs";
import { batchMaker, RUNS_PER_BATCH } from "./processor/batches.mjs";
import { withStore } from "./stored-runs.mjs";

const USUAL = { classes: 5, tracedRuns: 1024, storedRuns: 10_000 };
const folder = mkdtempSync(join(tmpdir(), "runledger-bench-"));
const nextBatch = batchMaker({ json: true });

function traceFile(name, runs) {
  const file = join(folder, `${name}-${runs}.jsonl`);
  for (let made = 0; made < runs; made += RUNS_PER_BATCH) appendFileSync(file, `${nextBatch()}\n`);
  return file;
}

function policyFile(classes) {
  const file = join(folder, `${classes}.yaml`);
  const line = (_, i) => `  class-${i}: { match: { route: /c${i} }, ceilings: { usd: 0.1 } }\n`;
  writeFileSync(file, `classes:\n${Array.from({ length: classes }, line).join("")}`);
  return file;
}

async function timeRows(commands) {
  const samplers = Object.entries(commands).map(([work, args]) => [work, () => commandCpu(args)]);
  const ms = await interleave(Object.fromEntries(samplers), { rounds: 3, warmUpRounds: 0 });
  for (const [work, ours] of Object.entries(ms)) printRow({ work, ours, unit: "ms" });
}

try {
  await timeRows({ "Starting up: --version": ["--version"] });
  for (const times of [1, 10]) {
    const [classes, traced, stored] = Object.values(USUAL).map((size) => size * times);
    const [a, b, policy] = [traceFile("a", traced), traceFile("b", traced), policyFile(classes)];
    const inFile = `a file of ${traced.toLocaleString("en-US")} runs`;
    const inFolder = `a data folder of ${stored.toLocaleString("en-US")} runs`;
    await withStore({ runs: stored, classOf: (index) => `class-${index % USUAL.classes}` }, ({ dir }) =>
      timeRows({
        [`check, ${classes} classes`]: ["check", policy],
        [`report, ${inFile}`]: ["report", a],
        "  with --json": ["report", a, "--json"],
        [`compare, ${inFile} a side`]: ["compare", a, b],
        [`replay, ${inFile}`]: ["replay", a, "--policy", policy],
        [`suggest, ${inFile}`]: ["suggest", a],
        [`report, ${inFolder}`]: ["report", "--data", dir],
        "  with --json, every run": ["report", "--data", dir, "--json"],
        [`compare, ${inFolder} a side`]: ["compare", dir, dir],
        [`replay, ${inFolder}`]: ["replay", "--data", dir, "--policy", policy],
        [`suggest, ${inFolder}`]: ["suggest", "--data", dir],
      }),
    );
  }
} finally {
  rmSync(folder, { recursive: true });
}
