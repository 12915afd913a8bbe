import { expect, test, vi } from "vitest";
import { MINUTE, processor } from "../../../test/support/assembly.ts";
import { modelStep, recordedRun, toolStep } from "../../../test/support/recorded-run.ts";
import { runOf } from "../../../test/support/stored-runs.ts";
import { agent, chat, span } from "../../../test/support/trace.ts";
import { definePolicy } from "../../core/index.ts";
import { embeddedStore } from "../store/index.ts";
import { Assembler } from "./assembler.ts";
import { versionOf } from "./run-version.ts";

test.each([
  ["kind", { kind: "reflection" }],
  ["name", { name: "gpt-5o" }],
  ["provider", { provider: "azure" }],
  ["result", { result: "b" }],
  ["basis", { basis: "estimated" }],
])("a run has a new version when only a step's %s changes", (_, change) => {
  const run = runOf([modelStep(1, 1, { result: "a" }), toolStep()]);
  const withStep = (more) => ({
    ...run,
    steps: recordedRun([{ ...run.steps[0], ...more }, run.steps[1]]).steps,
  });
  expect(versionOf(withStep(change))).not.toBe(versionOf(run));
  expect(versionOf(withStep({}))).toBe(versionOf(run));
});

test("runs that a late span merges keep the prices that they had", () => {
  const p = processor();
  p.send([span("top/a", [0, 2], agent("a")), span("a/one", [0, 1], chat(100))]);
  p.send([span("top/b", [2, 4], agent("b")), span("b/two", [2, 3], chat(200))]);
  p.wait(20 * MINUTE);
  const policy = definePolicy({ models: { "gpt-4o": { input: 1000, output: 1000 } } });
  p.assembler = new Assembler({ store: p.store, policy });
  p.send([span("top", [0, 9], agent("top")), span("top/three", [5, 6], chat(1))]);
  expect(p.stored()).toMatchObject([{ taskClass: "top", cost: 300 * 2500 + 1e6 }]);
});

test("spans that are sent again after retention has deleted them do not double their run", async () => {
  vi.spyOn(process.stderr, "write").mockReturnValue(true);
  const p = processor();
  const spans = [span("root", [0, 2], agent("a")), span("root/call", [0, 1], chat(100))];
  p.send(spans);
  await embeddedStore(p.store).expire({ stepsMs: MINUTE }, Date.now() + 2 * MINUTE);
  p.wait(60 * MINUTE);
  expect(p.logged()).toBe(0);
  p.send([...spans, ...spans.map((each) => ({ ...each, traceId: "cd".repeat(16) }))]);
  expect(p.stored().map((run) => run.steps.length)).toEqual([0, 1]);
});
