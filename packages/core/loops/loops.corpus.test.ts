import { expect, it } from "vitest";
import { corpusRows } from "../../../test/support/corpus.ts";
import { modelStep, recordedRun, toolStep } from "../../../test/support/recorded-run.ts";
import { seeded, shuffled } from "../../../test/support/spans.ts";
import { gistOfTool } from "./index.ts";
import { LoopWatch } from "./loop-watch.ts";
import { NO_PROGRESS } from "./no-progress.ts";

const FOLDS = 5;
const SHUFFLES = 20;
const CANDIDATES = [3, 4, 5, 6, 7].flatMap((fruitless) =>
  [1, 2, 3, 4].flatMap((known) => (known <= fruitless ? [{ fruitless, known }] : [])),
);

/** The recordings have a hash in place of each result and cut long arguments short, so they show no noise. */
function stepOf({ type, name, argsHash: args, resultHash: result, error: failed }) {
  if (type === "model") return modelStep();
  const gist = gistOfTool({ args, result, failed }, (text) => text, "");
  return toolStep(name, { args, result, gist, outcome: failed ? "error" : "ok" });
}

function isFlagged(steps, limits) {
  const watch = new LoopWatch(limits);
  return steps.some((step, index) => watch.see(step, index));
}

const runs = corpusRows("runs.jsonl.gz")
  .filter(({ success }) => typeof success === "boolean")
  .map(({ taskClass, success, steps: recorded }) => {
    const { steps } = recordedRun(recorded.map(stepOf));
    const flags = CANDIDATES.map((limits) => isFlagged(steps, limits));
    return { taskClass, success, flags, shipped: isFlagged(steps, NO_PROGRESS), heldOut: 0 };
  });

function rates(some, flagged) {
  const of = (success) => {
    const all = some.filter((run) => run.success === success);
    const count = all.reduce((sum, run) => sum + Number(flagged(run)), 0);
    return { share: count / all.length, text: `${+count.toFixed(1)} of ${all.length}` };
  };
  return { failed: of(false), successful: of(true) };
}

function report(title, flagged) {
  const classes = [...new Set(runs.map((run) => run.taskClass))];
  const groups = [
    ...classes.map((name) => [name, runs.filter((run) => run.taskClass === name)]),
    [title, runs],
  ];
  const rows = groups.map(([name, some]) => {
    const { failed, successful } = rates(some, flagged);
    return [name, { failed: failed.text, successful: successful.text }];
  });
  console.table(Object.fromEntries(rows));
  return rates(runs, flagged);
}

/** The candidate that flags the most failures among those that flag at most 1% of successes. */
const bestFor = (training) =>
  CANDIDATES.map((_, at) => ({ at, ...rates(training, (run) => run.flags[at]) }))
    .filter(({ successful }) => successful.share <= 0.01)
    .sort((a, b) => b.failed.share - a.failed.share)[0]?.at ?? CANDIDATES.length - 1;

it("flags 40% of failed runs and at most 1% of successful ones, with the limits that it ships", () => {
  const { failed, successful } = report("All, as shipped", (run) => run.shipped);
  expect(failed.share).toBeGreaterThanOrEqual(0.4);
  expect(successful.share).toBeLessThanOrEqual(0.01);
});

it("flags the same shares of runs that the limits were not chosen on", () => {
  const random = seeded(1);
  for (let round = 0; round < SHUFFLES; round++) {
    const order = shuffled(runs, random);
    for (let fold = 0; fold < FOLDS; fold++) {
      const best = bestFor(order.filter((_, at) => at % FOLDS !== fold));
      for (const run of order.filter((_, at) => at % FOLDS === fold))
        run.heldOut += run.flags[best] / SHUFFLES;
    }
  }
  const { failed, successful } = report("All, cross-validated", (run) => run.heldOut);
  expect(failed.share).toBeGreaterThanOrEqual(0.4);
  expect(successful.share).toBeLessThanOrEqual(0.01);
});
