// The smallest ceiling that leaves a run untouched, over its floor: the least that any hard ceiling could let it
// finish under. With RUNLEDGER_CORPUS it also sends recorded SWE-bench runs: every fourth, or all with EVERY=1.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { withRun } from "../dist/instrumentation/index.js";
import { startProvider } from "../examples/scripted-provider/index.mjs";
import { costOf, findModel } from "../examples/scripted-provider/models.mjs";
import { median } from "./measure.mjs";
import { agentOf, steadyTurns } from "./usable-budget/agents.mjs";

process.env.OTEL_TRACES_EXPORTER = "none";

const GEMINI = "google/gemini-3-pro-preview";
const models = { [GEMINI]: { input: 2, cacheRead: 0.2, output: 12, maxOutputTokens: 65_536 } };
let agent;
const provider = await startProvider({ script: (request) => agent.script(request), models });

/** Each run is of a class of its own, so that none learns from another. */
let runs = 0;
async function under(usd) {
  provider.reset();
  const result = await withRun({ taskClass: `run ${runs++}`, ceilings: { usd } }, () =>
    agent.run(provider.url),
  );
  const { usd: billed } = provider.bill();
  if (billed > usd) throw new Error(`A run was billed $${billed} under a ceiling of $${usd}.`);
  return result;
}

/** The most, over the steps just billed, of what was spent before the step and its cost with a cold cache. */
function floorOfBill() {
  let [spent, floor] = [0, 0];
  for (const { model, api, tokens, usd } of provider.requests) {
    const missed = api === "anthropic" ? "cacheWrite" : "input";
    const cold = { ...tokens, cacheRead: 0, [missed]: tokens[missed] + tokens.cacheRead };
    floor = Math.max(floor, spent + costOf({ tokens: cold, hourCacheWrite: 0 }, findModel(model, models)));
    spent += usd;
  }
  return floor;
}

async function usableBudget(model, turns) {
  agent = agentOf(model, turns);
  await under(1e4);
  const floor = floorOfBill();
  const untouched = async (times) => (await under(floor * times)).status === "ok";
  let [low, high] = [1, 1.25];
  while (!(await untouched(high))) [low, high] = [high, high * 1.25];
  while (high - low > 0.01) {
    const middle = (low + high) / 2;
    if (await untouched(middle)) high = middle;
    else low = middle;
  }
  return { ratio: high, floor };
}

const judged = (ratio, target) =>
  `${ratio.toFixed(2)} (target ${target}, ${ratio <= target ? "met" : "MISSED"})`;

console.log("The ceiling that a cached loop of 12 turns needs, over its floor");
for (const model of ["claude-sonnet-4-5", "claude-opus-4-5", "gpt-4.1", "gpt-5"]) {
  for (const context of [4000, 30_000, 150_000]) {
    const { ratio } = await usableBudget(model, steadyTurns(context, 12));
    console.log(`${model}, ${context / 1000}k tokens`.padEnd(36) + judged(ratio, 1.25));
  }
}

console.log(
  "\nThe share of $5 that a cached agent which never finishes spends on ordinary turns (target 80%)",
);
for (const model of ["claude-sonnet-4-5", "gpt-5"]) {
  for (const context of [4000, 30_000, 150_000]) {
    agent = agentOf(model, steadyTurns(context, 2000));
    const { status, trajectory } = await under(5);
    const ordinary = trajectory.findLast(({ type }) => type === "tool").runningUsd / 5;
    const end = status === "degraded" ? "ends in an answer" : "ends WITHOUT an answer";
    console.log(`${`${model}, ${context / 1000}k tokens`.padEnd(36)}${(ordinary * 100).toFixed(0)}%, ${end}`);
  }
}

const corpus = process.env.RUNLEDGER_CORPUS;
if (corpus) {
  const recordings = gunzipSync(readFileSync(join(corpus, "runs.jsonl.gz")))
    .toString()
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter(({ taskClass }) => taskClass.startsWith("swebench-verified"))
    .filter((_, index) => index % Number(process.env.EVERY ?? 4) === 0);
  const ratios = [];
  let answered = 0;
  for (const { steps } of recordings) {
    const turns = steps.filter(({ type }) => type === "model");
    const { ratio, floor } = await usableBudget(GEMINI, turns);
    ratios.push(ratio);
    if ((await under(floor * 0.7)).status !== "exhausted") answered++;
  }
  const ninetieth = ratios.toSorted((a, b) => a - b)[Math.floor(ratios.length * 0.9)];
  console.log(
    `\n${ratios.length} SWE-bench runs: median ${judged(median(ratios), 1.2)}, p90 ${ninetieth.toFixed(2)}`,
  );
  console.log(`Under 70% of their floors, ${answered} of them end in an answer`);
} else console.log("\nSet RUNLEDGER_CORPUS to measure the recorded SWE-bench runs too.");
await provider.close();
