import { expect, it } from "vitest";
import { corpusRows } from "../../../../test/support/corpus.ts";
import { normal, seeded, shuffled } from "../../../../test/support/spans.ts";
import { compareRuns } from "./compare.ts";
import { sideOf } from "./side.ts";

const TRIALS = 2000;

const recorded = corpusRows("runs.jsonl.gz");
const ofClass = (prefix) => recorded.filter(({ taskClass }) => taskClass.startsWith(prefix));

/** Where no cost was recorded, its tokens at $2.50 and $10 a million. */
const costOf = ({ reportedCostUsd, steps }) =>
  reportedCostUsd * 1e9 ||
  steps.reduce((sum, step) => sum + (step.inputTokens ?? 0) * 2500 + (step.outputTokens ?? 0) * 10_000, 0);

/** How often a set of tasks is called a regression. `draw` gives two runs of each task. */
function alarmRates(name, draw) {
  const random = seeded(1);
  const rateAt = (scale, paired) => {
    const alarms = Array.from({ length: TRIALS }, () => {
      const tasks = draw(random);
      const side = (at, factor) =>
        sideOf(
          tasks.map((runs, n) => ({
            ...{ taskClass: "evals", taskId: paired ? `${n}` : undefined, status: "ok", ceilings: {} },
            ...{ modelCalls: 1, unpricedCalls: 0, success: Number(runs[at].success) },
            cost: Math.round(factor * runs[at].cost),
          })),
        );
      return compareRuns({ a: side(0, 1), b: side(1, scale) }, { confidence: 0.99, tolerance: 0.05 })
        .regression;
    });
    return alarms.filter(Boolean).length / TRIALS;
  };
  const rates = {
    falseAlarms: rateAt(1, true),
    found: rateAt(1.25, true),
    foundUnpaired: rateAt(1.25, false),
  };
  console.log(name, JSON.stringify(rates));
  return rates;
}

it.each([0.1, 0.25, 0.3, 0.4])(
  "rarely alarms on SWE-bench's costs with noise of %f, and finds a rise of a quarter if that is at most 0.25",
  (noise) => {
    const tasks = ofClass("swebench-verified");
    const { falseAlarms, found } = alarmRates(`SWE-bench, noise ${noise}`, (random) => {
      const rerun = (run) => ({
        cost: costOf(run) * Math.exp(noise * normal(random)),
        success: random() < 0.1 !== run.success,
      });
      return shuffled(tasks, random)
        .slice(0, 50)
        .map((run) => [rerun(run), rerun(run)]);
    });
    expect(falseAlarms).toBeLessThanOrEqual(0.02);
    if (noise <= 0.25) expect(found).toBeGreaterThanOrEqual(0.9);
  },
  300_000,
);

it("rarely alarms on tau-bench's two real trials of each task, and finds a rise of a quarter in 100 pairs", () => {
  const trials = ofClass("tau-airline");
  const tasks = [...new Set(trials.map(({ labels }) => labels.task))]
    .map((task) => trials.filter(({ labels }) => labels.task === task))
    .filter((runs) => runs.length > 1)
    .map((runs) => runs.map((run) => ({ cost: costOf(run), success: run.success })));
  const logs = tasks.map(([a, b]) => Math.log(b.cost / a.cost));
  console.log(`${tasks.length} tasks, noise`, Math.hypot(...logs) / Math.sqrt(2 * logs.length));
  const pairs = (length) => (random) =>
    Array.from({ length }, () => shuffled(tasks[Math.floor(random() * tasks.length)], random));
  const { falseAlarms, found, foundUnpaired } = alarmRates("tau-bench", pairs(50));
  expect(falseAlarms).toBeLessThanOrEqual(0.02);
  expect(found).toBeGreaterThan(foundUnpaired);
  const doubled = alarmRates("tau-bench, 100 pairs", pairs(100));
  expect(doubled.found).toBeGreaterThanOrEqual(0.9);
}, 300_000);
