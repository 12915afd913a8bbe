import type { Filter, Runs } from "../store/index.ts";
import { compareRuns, readSide, USUAL_STANDARD } from "../tune/index.ts";
import { statusesOf } from "./run-list.ts";

const VERSIONS = 200;
/** A comparison reads every run, so a larger one waits until it is asked for. */
const UNASKED_RUNS = 50_000;

export type VersionsView = Awaited<ReturnType<typeof versionsView>>;

/** Two versions of the agent's service side by side: `a` and `b`, or else the two that came last. */
export async function versionsView(runs: Runs, filter: Filter, query: URLSearchParams) {
  const question = { by: ["serviceVersion"], order: "runs", limit: VERSIONS } as const;
  const { groups } = await runs.totals({ ...filter, serviceVersion: undefined }, question);
  const versions = Array.from(groups, ({ key, runs, firstAt }) => ({
    name: key.serviceVersion ?? "",
    runs,
    firstAt,
  }));
  versions.sort((x, y) => y.firstAt - x.firstAt);
  const named = (side: string) => versions.find(({ name }) => name === query.get(side));
  const b = named("b") ?? versions.find((each) => each !== named("a"));
  const a = named("a") ?? versions.find((each) => each !== b);
  if (!a || !b) return null;

  const [ofA, ofB] = [
    { ...filter, serviceVersion: a.name },
    { ...filter, serviceVersion: b.name },
  ];
  const wanted = query.has("a") || query.has("b") || a.runs + b.runs <= UNASKED_RUNS;
  return {
    versions: versions.map(({ name }) => name),
    a: { ...a, statuses: await statusesOf(runs, ofA) },
    b: { ...b, statuses: await statusesOf(runs, ofB) },
    comparison: wanted ? await compare(runs, ofA, ofB) : undefined,
    confidence: USUAL_STANDARD.confidence,
  };
}

async function compare(runs: Runs, ofA: Filter, ofB: Filter) {
  const sides = { a: await readSide(runs.summaries(ofA)), b: await readSide(runs.summaries(ofB)) };
  try {
    const { overall, notes } = compareRuns(sides, USUAL_STANDARD);
    return { overall, notes };
  } catch (error) {
    // The sides are not priced alike, and the message says how.
    return { overall: undefined, notes: [(error as Error).message] };
  }
}
