import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { modelStep, recordedRun, toolLoop, toolStep } from "../../../../test/support/recorded-run.ts";
import { definePolicy } from "../../../core/index.ts";
import { recordingOf } from "./recording.ts";
import { replayRun } from "./replay-run.ts";
import { Replayer } from "./replayer.ts";

function replay(steps, defaults, more = {}, rest = {}) {
  const policy = definePolicy({ defaults, ...rest });
  return replayRun(recordingOf(recordedRun(steps, more), policy), policy.forClass("research"));
}
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n)).flat();

it("leaves a run alone under a roomy ceiling", () => {
  const { cost } = recordedRun(toolLoop(10));
  expect(replay(toolLoop(10), { ceilings: { usd: 5 } })).toMatchObject({ verdict: "untouched", cost });
});

it("cuts a run that its ceiling only just covers, because of the room kept back", () => {
  const usd = (recordedRun(toolLoop(10)).cost * 1.02) / 1e9;
  expect(replay(toolLoop(10), { ceilings: { usd } })).toMatchObject({ verdict: "cut", status: "degraded" });
});

it("ends a tool loop with an answer at the tool ceiling", () => {
  expect(replay(toolLoop(10), { ceilings: { toolCalls: 3 } })).toMatchObject({
    verdict: "cut",
    reasons: ["final_answer"],
    stepsSent: 7,
    cost: recordedRun(toolLoop(3)).cost,
  });
});

it("refuses a first call that cannot fit", () => {
  expect(replay([modelStep(100_000)], { ceilings: { usd: 0.1 } })).toMatchObject({
    exceeded: "usd",
    cost: 0,
  });
});

it("makes parallel calls wait on their recorded holds, and the waits count against the deadline", () => {
  const calls = (held) => times(4, () => modelStep(1000, 100, { startMs: 0, held }));
  const policy = { ceilings: { usd: 0.2 }, keepBack: false };
  expect(replay(calls(9e7), policy)).toMatchObject({ verdict: "untouched", waitedMs: 2000 });
  expect(replay(calls(1e7), policy).waitedMs).toBe(0);
  const timed = { ...policy, ceilings: { usd: 0.2, wallClock: "1500ms" } };
  expect(replay(calls(9e7), timed)).toMatchObject({ verdict: "cut", exceeded: "wallClock" });
  expect(replay(calls(1e7), timed).verdict).toBe("untouched");
  expect(replay(calls(9e7), { ...policy, maxWait: "100ms" }).waitedMs).toBeLessThanOrEqual(200);
});

it("aborts at the deadline", () => {
  const steps = [
    modelStep(),
    toolStep("slow", { durationMs: 60_000 }),
    modelStep(1000, 100, { startMs: 61_000 }),
  ];
  expect(replay(steps, { ceilings: { wallClock: "10s" } })).toMatchObject({
    exceeded: "wallClock",
    stepsSent: 2,
  });
});

it("leaves out what a partition cannot afford, and goes on", () => {
  const steps = [...times(6, () => modelStep(4000, 100, { kind: "planning" })), modelStep()];
  const result = replay(steps, { ceilings: { usd: 1 }, partitions: { planning: "4%" } });
  expect(result).toMatchObject({ verdict: "degraded", stepsSent: 4 });
});

it("keeps the reserved tail for verification", () => {
  const steps = [...toolLoop(30), modelStep(8000, 100, { kind: "verification" })];
  const result = replay(steps, { ceilings: { usd: 0.2 }, reserve: { verification: "25%" } });
  expect(result.reasons).toEqual(["final_answer"]);
  expect(replay(steps.slice(0, -1), { ceilings: { usd: 9 }, preset: "verify" }).reasons).toEqual([
    "unverified",
  ]);
});

it("climbs the ladder, and prices the cheaper model", () => {
  const reflection = modelStep(100, 10, { kind: "reflection" });
  const steps = [
    toolStep(),
    ...times(8, () => modelStep(4000)),
    toolStep("extra"),
    reflection,
    modelStep(4000),
  ];
  const ladder = { dropTools: "5%", skipReflection: "6%", cheaperModel: "8%", model: "gpt-4o-mini" };
  expect(
    replay(steps, { ceilings: { usd: 1 }, ladder }, {}, { tools: { extra: { optional: true } } }),
  ).toMatchObject({
    verdict: "degraded",
    reasons: expect.arrayContaining(["drop_tools", "skip_reflection", "cheaper_model"]),
    stepsSent: 10,
    // The last call is at gpt-4o-mini's $0.15 and $0.60 a million.
    cost: 8 * 11e6 + 4000 * 150 + 100 * 600,
  });
});

it("stops a loop only when the breaker is on", () => {
  const steps = times(20, () => [modelStep(), toolStep("search", { args: "a", result: "r" })]);
  expect(replay(steps, { loops: "stop" })).toMatchObject({ exceeded: "loops.repeated_call", stepsSent: 10 });
  expect(replay(steps, {}).verdict).toBe("untouched");
});

it("holds a worker to its own class, and its supervisor goes on", () => {
  const steps = [modelStep(), ...toolLoop(10).map((step) => ({ ...step, worker: 0 })), modelStep()];
  const workers = [{ name: "reader", parent: -1, startMs: 1000, durationMs: 21_000 }];
  const result = replay(steps, {}, { workers }, { classes: { reader: { ceilings: { toolCalls: 1 } } } });
  expect(result).toMatchObject({ verdict: "degraded", stepsSent: 5 });
});

it("reserves a class's tail once, however deep its workers nest", () => {
  const workers = [-1, 0].map((parent) => ({ name: "checker", parent, startMs: 0, durationMs: 2000 }));
  const steps = [modelStep(10, 10, { worker: 1 }), modelStep(10, 10, { worker: 0, kind: "verification" })];
  const classes = { checker: { ceilings: { usd: 1 }, preset: "verify" } };
  expect(replay(steps, {}, { workers }, { classes }).verdict).toBe("untouched");
});

it("does not hold one worker's waiting calls behind another's", () => {
  const workers = times(2, () => ({ name: "reader", parent: -1, startMs: 0, durationMs: 9000 }));
  const pair = (worker, durationMs) =>
    times(2, () => modelStep(1000, 100, { startMs: 0, held: 9e7, worker, durationMs }));
  const classes = { reader: { ceilings: { usd: 0.1 }, keepBack: false } };
  expect(replay([...pair(0, 9000), ...pair(1, 1000)], {}, { workers }, { classes }).waitedMs).toBe(10_000);
});

it("never spends past the ceiling nor more than the recording, and always ends", () => {
  const step = fc.record({
    tool: fc.boolean(),
    input: fc.nat(20_000),
    output: fc.nat(5000),
    fee: fc.constantFrom(0, 0, 3e7),
    name: fc.constantFrom("gpt-4o", "house-model"),
    startMs: fc.nat(20),
    durationMs: fc.nat(10),
    worker: fc.integer({ min: -1, max: 1 }),
  });
  const workers = [-1, 0].map((parent) => ({ name: "worker", parent, startMs: 0, durationMs: 30 }));
  fc.assert(
    fc.property(
      fc.array(step, { maxLength: 30, size: "max" }),
      fc.integer({ min: 1, max: 80 }),
      (made, cents) => {
        const steps = made
          .sort((a, b) => a.startMs - b.startMs)
          .map(({ tool, input, output, fee, ...rest }) => {
            const step = tool ? toolStep("search", rest) : modelStep(input, output, rest);
            return { ...step, cost: (step.cost ?? 0) + fee };
          });
        const { cost, recordedCost } = replay(steps, { ceilings: { usd: cents / 100 } }, { workers });
        expect(cost).toBeLessThanOrEqual(Math.min(cents * 1e7, recordedCost));
        expect(replay(steps, {}, { workers })).toMatchObject({ cost: recordedCost, stepsSent: steps.length });
      },
    ),
    { seed: 1, numRuns: 300 },
  );
});

it("totals by class and by success, enforces a shadow policy, and says what it cannot know", () => {
  const replayer = new Replayer(definePolicy({ mode: "shadow", defaults: { ceilings: { usd: 0.1 } } }));
  replayer.add(recordedRun(toolLoop(1), { success: 1 }));
  replayer.add(recordedRun(toolLoop(40), { success: 1 }));
  replayer.add(
    recordedRun([modelStep(10, 10, { name: "house", cost: 0, basis: "unpriced" })], { taskClass: "chat" }),
  );
  replayer.add(recordedRun([], { modelCalls: 3 }));
  expect(replayer.total).toMatchObject({ runs: 3, verdicts: { cut: 2 }, successesKept: 0.5 });
  expect([...replayer.classes.keys()]).toEqual(["research", "chat"]);
  expect(replayer.notes().join("\n")).toMatch(
    /cannot know.*unknown for 1 run.*not sampled.*no price: house/s,
  );
});

it("replays workers that are nested thousands deep", () => {
  const workers = times(20_000, (n) => ({ name: "worker", parent: n - 1, startMs: 0, durationMs: 1e6 }));
  const steps = times(2000, (n) => modelStep(10, 10, { worker: workers.length - 1 - n * 10 }));
  const result = replay(steps, { ceilings: { usd: 100 } }, { workers });
  expect(result).toMatchObject({ verdict: "untouched", stepsSent: 2000, cost: result.recordedCost });
});

/** A cached call of Claude Sonnet, at $0.30 a million tokens read, $3.75 written and $15 of output. */
const cachedStep = (cacheRead, cacheWrite) =>
  modelStep(0, 100, {
    name: "claude-sonnet-4-5",
    tokens: { input: 0, cacheRead, cacheWrite, output: 100, reasoning: 0 },
    cost: cacheRead * 300 + cacheWrite * 3750 + 100 * 15_000,
  });

it("pays once to fill the cheaper model's cache, and not at all where that would cost more", () => {
  const loop = (growth) =>
    times(4, (n) => [n ? cachedStep(5000 + (n - 1) * growth, growth) : cachedStep(0, 5000), toolStep()]);
  const policy = { ceilings: { usd: 10 }, ladder: { cheaperModel: "0.1%", model: "claude-haiku-4-5" } };
  const onHaiku = (15_000 + 10_000 + 10_000) * 1250 + (15_000 + 25_000) * 100 + 3 * 100 * 5000;
  expect(replay(loop(10_000), policy).cost).toBe(cachedStep(0, 5000).cost + onHaiku);
  expect(replay(loop(100), policy).verdict).toBe("untouched");
});

it("tells parallel loops apart, and ends each with an answer", () => {
  const loop = (input, offset) =>
    times(3, (n) => [
      modelStep(input + n * 500, 100, { startMs: n * 2000 + offset }),
      ...(n < 2 ? [toolStep("search", { startMs: n * 2000 + offset + 1000 })] : []),
    ]);
  const steps = [...loop(1000, 0), ...loop(9000, 100)].sort((a, b) => a.startMs - b.startMs);
  expect(replay(steps, { ceilings: { toolCalls: 4 } }).stepsSent).toBe(10);
  expect(replay(steps, { ceilings: { toolCalls: 2 } })).toMatchObject({ verdict: "cut", stepsSent: 6 });
});

describe("the wall clock", () => {
  const policy = { ceilings: { wallClock: "30s" } };
  const turn = (n) => modelStep(1000 + n * 200, 100, { startMs: n * 60_000, held: 5e7 });

  it("stands still while a conversation waits for a person", () => {
    expect(replay(times(3, turn), policy).verdict).toBe("untouched");
    expect(replay(times(3, turn), { ceilings: { wallClock: "2500ms" } }).exceeded).toBe("wallClock");
  });

  it("stands still while a run waits for a grant", () => {
    const steps = [turn(0), toolStep(), turn(1)];
    expect(replay(steps, policy, { events: [{ name: "pause", atMs: 2001 }] }).verdict).toBe("untouched");
  });

  it("runs while a tool result is due, and in a run that goes on after its calls", () => {
    expect(replay([turn(0), toolStep(), turn(1)], policy).exceeded).toBe("wallClock");
    expect(replay(times(3, turn), policy, { durationMs: 122_000 }).exceeded).toBe("wallClock");
  });
});
