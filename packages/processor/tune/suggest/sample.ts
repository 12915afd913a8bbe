import type { Policy } from "../../../core/index.ts";
import { formatCount } from "../../analyse/index.ts";
import type { Selection } from "../../store/index.ts";
import { type ClassSuggestion, suggestForClass } from "./suggest.ts";

/** Enough to place a 95% ceiling within a point. Each run is replayed some seven times. */
const SAMPLE_RUNS = 2000;
const MOST_RUNS = 20_000;

/** Suggests a ceiling from a class's runs, or from an even sample of them if there are many. */
export function suggestFromSample(
  taskClass: string,
  all: Selection,
  options: { policy: Policy; keep: number },
): ClassSuggestion {
  const sample = evenSample(all, sampleSize(options.keep));
  const suggestion = suggestForClass(taskClass, [...sample.runs()], options);
  if (sample !== all)
    suggestion.notes.push(`The figures are for an even sample of ${formatCount(all.size)} runs.`);
  return suggestion;
}

/** A higher share takes more runs, so that some twenty are still above it. */
const sampleSize = (keep: number) => Math.min(MOST_RUNS, Math.max(SAMPLE_RUNS, Math.round(20 / (1 - keep))));

/** Steps of the golden ratio spread over the whole period, and fall in with no pattern in the traffic. */
function evenSample(runs: Selection, size: number): Selection {
  if (runs.size <= size) return runs;
  const stride = runs.size / size;
  const offset = (n: number) => ((n * (1 + Math.sqrt(5))) / 2) % 1;
  return runs.pick([
    ...new Set(Array.from({ length: size }, (_, n) => Math.floor((n + offset(n)) * stride))),
  ]);
}
