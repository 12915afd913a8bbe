import { formatCount, type Policy } from "../../../core/index.ts";
import { countRuns } from "../../analyse/index.ts";
import type { Filter, Runs } from "../../store/index.ts";
import { type ClassSuggestion, suggestForClass } from "./suggest.ts";

/** Enough to place a 95% ceiling within a point. Each run is replayed some seven times. */
const SAMPLE_RUNS = 2000;
const MOST_RUNS = 20_000;

/** Suggests a ceiling from a class's runs, or from a sample of them if there are many. */
export async function suggestFromSample(
  runs: Runs,
  filter: Filter & { taskClass: string },
  options: { policy: Policy; keep: number },
): Promise<ClassSuggestion> {
  const size = sampleSize(options.keep);
  const withSteps: Filter = { ...filter, stepsKept: true };
  const sample = await runs.sample(withSteps, size);
  const suggestion = suggestForClass(filter.taskClass, sample, options);
  const all = sample.length < size ? sample.length : await countRuns(runs, withSteps);
  if (all > size) suggestion.notes.push(`The figures are for an even sample of ${formatCount(all)} runs.`);
  return suggestion;
}

/** A higher share takes more runs, so that some twenty are still above it. */
const sampleSize = (keep: number) => Math.min(MOST_RUNS, Math.max(SAMPLE_RUNS, Math.round(20 / (1 - keep))));
