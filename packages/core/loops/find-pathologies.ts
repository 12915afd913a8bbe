import type { Finding, Step } from "../trajectory.ts";
import { type Baseline, MIN_BASELINE_RUNS } from "./baseline.ts";
import { cacheMiss } from "./cache-miss.ts";
import { contextGrowth } from "./context-growth.ts";
import type { RunShape, ShapeDetector } from "./detector.ts";
import { duplicateWork } from "./duplicate-work.ts";
import { fanOut } from "./fan-out.ts";
import { LoopWatch } from "./loop-watch.ts";
import { sharedFailure } from "./shared-failure.ts";
import { stepOutlier } from "./step-outlier.ts";
import { verificationStarved } from "./verification-starved.ts";

const SHAPE_DETECTORS: ShapeDetector[] = [
  fanOut,
  duplicateWork,
  sharedFailure,
  contextGrowth,
  stepOutlier,
  verificationStarved,
  cacheMiss,
];

/** Finds every pathology of a run, open or finished. Those that compare with the class need its baseline. */
export function findPathologies(
  run: RunShape,
  baseline?: Baseline,
  expects?: { verification: boolean },
): Finding[] {
  const { steps } = run;
  const watch = new LoopWatch();
  for (let index = 0; index < steps.length; index++) watch.see(steps[index] as Step, index);
  const found = watch.findings();
  const norms = {
    baseline: baseline && baseline.runs >= MIN_BASELINE_RUNS ? baseline : undefined,
    verification: expects?.verification ?? false,
  };
  for (const detect of SHAPE_DETECTORS) detect(run, norms, found);
  return found;
}
