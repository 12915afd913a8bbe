import { expect, it } from "vitest";
import { modelStep, toolStep } from "../../../../test/support/recorded-run.ts";
import { runCosting, runOf, testStore, times } from "../../../../test/support/stored-runs.ts";
import { createBaselines } from "./baselines.ts";

it("learns a class's baseline as its runs are stored", () => {
  const { store, add } = testStore(times(3, () => runCosting(1)));
  const baselineOf = createBaselines(store);
  expect(baselineOf("research")).toBeUndefined();
  add(times(30, () => runOf([modelStep(400), toolStep(), modelStep(600)], { fanOut: 2 })));
  expect(baselineOf("research")).toEqual({ runs: 33, steps: 3, inputPerCall: 500, fanOut: 2, workers: 0 });
});
