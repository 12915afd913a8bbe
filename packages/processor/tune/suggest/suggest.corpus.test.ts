import { expect, it } from "vitest";
import { corpusRows } from "../../../../test/support/corpus.ts";
import { modelStep, recordedRun, toolStep } from "../../../../test/support/recorded-run.ts";
import { seeded, shuffled } from "../../../../test/support/spans.ts";
import { definePolicy, noTokens, parsePolicy, toNanos } from "../../../core/index.ts";
import { Replayer } from "../index.ts";
import { policyText } from "./policy-text.ts";
import { suggestForClass } from "./suggest.ts";

const SPLITS = 40;

function stepOf({ type, name, model, inputTokens, cachedInputTokens, outputTokens, costUsd }) {
  if (type === "tool") return toolStep(name);
  const tokens = {
    ...noTokens(),
    input: inputTokens - cachedInputTokens,
    cacheRead: cachedInputTokens,
    output: outputTokens,
  };
  return modelStep(0, 0, { name: model, tokens, cost: toNanos(costUsd) });
}

it("keeps 95% of the successes in the other half of the SWE-bench runs", () => {
  const runs = corpusRows("runs.jsonl.gz")
    .filter((run) => run.taskClass.startsWith("swebench-verified"))
    .map((run) => recordedRun(run.steps.map(stepOf), { success: Number(run.success) }));

  const random = seeded(1);
  const mean = { notCut: 0, untouched: 0, saved: 0 };
  for (let split = 0; split < SPLITS; split++) {
    const unseen = shuffled(runs, random);
    const suggestion = suggestForClass("research", unseen.splice(0, runs.length / 2), {
      policy: definePolicy({}),
      keep: 0.95,
    });
    const replayer = new Replayer(parsePolicy(policyText("", [suggestion], 0.95), "suggested.yaml"));
    for (const run of unseen) replayer.add(run);
    const { successesKept, successVerdicts, successes, savedShare } = replayer.total;
    mean.notCut += successesKept / SPLITS;
    mean.untouched += successVerdicts.untouched / successes / SPLITS;
    mean.saved += savedShare / SPLITS;
  }
  console.table({ [`${runs.length} runs, mean of ${SPLITS} splits`]: mean });
  expect(Math.abs(mean.notCut - 0.95)).toBeLessThan(0.04);
  expect(Math.abs(mean.untouched - 0.95)).toBeLessThan(0.04);
  expect(mean.saved).toBeGreaterThan(0);
});
