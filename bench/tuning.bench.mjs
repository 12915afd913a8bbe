// Times the pathology detectors, and a step of replay, on runs already in memory.
import { definePolicy, findPathologies, noTokens } from "../dist/core/index.js";
import { Replayer } from "../dist/processor/tune/index.js";
import { printRow, seededRandom, sideBySide } from "./measure.mjs";

const random = seededRandom(3);
const fingerprint = () => random().toString(16).slice(2, 12);

function stepAt(index, looping) {
  const isTool = index % 2 === 1;
  const input = isTool ? 0 : 500 + Math.floor(random() * 4000);
  return {
    type: isTool ? "tool" : "model",
    name: isTool ? "search" : "gpt-4o",
    kind: isTool ? "tool" : "generation",
    attempt: 1,
    startMs: index * 700,
    durationMs: 600 * random(),
    outcome: "ok",
    cost: input * 2500,
    basis: "measured",
    tokens: Object.assign(noTokens(), { input }),
    held: 0,
    worker: -1,
    args: isTool ? (looping ? `${index % 3}` : fingerprint()) : "",
    result: isTool ? (looping ? "same" : fingerprint()) : "",
  };
}

function runOf(length, looping = false) {
  const steps = Array.from({ length }, (_, index) => stepAt(index, looping));
  return {
    steps,
    workers: [],
    taskClass: "research",
    status: "ok",
    success: 1,
    ceilings: {},
    startedAt: Date.UTC(2026, 0, 1),
    durationMs: length * 700,
    tokens: noTokens(),
    modelCalls: length / 2,
    unpricedCalls: 0,
    cost: steps.reduce((sum, step) => sum + step.cost, 0),
  };
}

const time = async (work, calls) => (await sideBySide({ work }, { calls, rounds: 3 })).work;
const runs = Array.from({ length: 100 }, () => runOf(16));
const baseline = { runs: 1000, steps: 16, inputPerCall: 2500, fanOut: 1, workers: 0 };
const policy = definePolicy({ defaults: { ceilings: { usd: 1000 } } });

const healthy = await time((n) => findPathologies(runs[n % 100], baseline), 100_000);
printRow({ work: "All detectors on a healthy run of 16 steps", ours: healthy, atMost: 2 });

for (const length of [100, 10_000]) {
  const run = runOf(length, true);
  const perStep = async (work) => (await time(work, 100_000 / length)) / length;
  const detecting = await perStep(() => findPathologies(run, baseline));
  printRow({ work: `Detectors, a step of a loop of ${length}`, ours: detecting });
  printRow({
    work: `replay, a step of a run of ${length}`,
    ours: await perStep(() => new Replayer(policy).add(run)),
  });
}
