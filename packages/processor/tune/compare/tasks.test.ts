import { expect, it } from "vitest";
import { normal, seeded } from "../../../../test/support/spans.ts";
import { compareRuns } from "./compare.ts";
import { sideOf } from "./side.ts";

const compare = (a, b) => compareRuns({ a: sideOf(a), b: sideOf(b) }, { confidence: 0.99, tolerance: 0.05 });

/** Tasks whose costs spread log-normally. It gives a function that runs each once, with noise of its own. */
function testSet(random, { count = 50, noise = 0.25, classes = 1 } = {}) {
  const tasks = Array.from({ length: count }, () => ({
    cost: 1e8 * Math.exp(normal(random)),
    ease: random() ** 0.3,
  }));
  return (scale = 1) =>
    tasks.map(({ cost, ease }, n) => ({
      ...{ taskClass: `class-${n % classes}`, taskId: `task-${n}`, status: "ok", ceilings: {} },
      ...{ modelCalls: 4, unpricedCalls: 0, success: Number(random() < ease) },
      cost: Math.round(scale * cost * Math.exp(noise * normal(random))),
    }));
}

function alarmRate(trials, scale, options) {
  const random = seeded(1);
  const alarms = Array.from({ length: trials }, () => {
    const run = testSet(random, options);
    return compare(run(), run(scale)).regression;
  });
  return alarms.filter(Boolean).length / trials;
}

it.each([{ noise: 0.1 }, { noise: 0.25 }, { noise: 0.25, classes: 3 }])(
  "finds a rise of a quarter in 50 paired tasks nine times in ten, with at most one false alarm in fifty: %o",
  (options) => {
    expect(alarmRate(200, 1.25, options)).toBeGreaterThanOrEqual(0.9);
    expect(alarmRate(1000, 1, options)).toBeLessThanOrEqual(0.02);
  },
  60_000,
);

it("says how much a task's cost changed, whatever the order, the repeats or one free run", () => {
  const run = testSet(seeded(2), { noise: 0 });
  const b = [...run(1.25), ...run(1.25)].reverse();
  expect(compare(run(), b).overall.paired).toMatchObject({
    tasks: 50,
    change: { value: expect.closeTo(0.25) },
  });
  b[0].cost = 0;
  expect(compare(run(), b).overall.paired.verdict).toBe("worse");
  expect(compare(run(), run(0.8)).overall.paired.verdict).toBe("better");
  expect(compare(run(), run(1.04)).overall.paired.verdict).toBeUndefined();
});

it("leaves out the tasks that only one side ran", () => {
  const a = testSet(seeded(3), { noise: 0 })();
  const added = a.slice(0, 40).map((run) => ({ ...run, taskId: `new-${run.taskId}`, cost: 100 * run.cost }));
  const { overall, notes } = compare(a, [...a, ...added]);
  expect(overall).toMatchObject({ verdict: "no clear change", runs: { a: 50, b: 50 } });
  expect(notes.join()).toContain("0 runs of A and 40 runs of B");
});

it("compares all the runs, unpaired, when few have a partner", () => {
  const a = testSet(seeded(4))();
  const { overall, notes } = compare(
    a,
    a.map((run, n) => ({ ...run, taskId: n < 10 ? run.taskId : undefined })),
  );
  expect(overall).toMatchObject({ paired: undefined, runs: { a: 50, b: 50 } });
  expect(notes.join()).toContain("not paired");
});

it("pairs tasks whose class was renamed", () => {
  const run = testSet(seeded(5), { classes: 2, noise: 0.1 });
  const b = run(1.25).map((each) => ({ ...each, taskClass: "renamed" }));
  expect(compare(run(), b).overall.paired).toMatchObject({ tasks: 50, verdict: "worse" });
});

it("finds ten tasks that stopped succeeding, and lets two pass", () => {
  const all = testSet(seeded(6))();
  const solving = (count) => all.map((run, n) => ({ ...run, success: Number(n < count) }));
  expect(compare(solving(30), solving(20)).overall.figures.successRate.verdict).toBe("worse");
  expect(compare(solving(30), solving(28)).regression).toBe(false);
});

it("says when noise would hide a rise of a quarter, and how many runs would show it", () => {
  const notesAt = (noise) => {
    const run = testSet(seeded(7), { noise });
    return compare(run(), run()).notes.join();
  };
  expect(notesAt(0.2)).toBe("");
  const times = Number(/may well be missed.*make (\d+) times as many runs/.exec(notesAt(0.5))[1]);
  expect(times).toBeLessThanOrEqual(3);
  expect(alarmRate(200, 1.25, { noise: 0.5, count: 50 * times })).toBeGreaterThanOrEqual(0.9);
});
