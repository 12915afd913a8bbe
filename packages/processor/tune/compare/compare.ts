import { formatPercent } from "../../../core/index.ts";
import { type Judgement, judge } from "./judge.ts";
import { ceilingNote, classNotes, noiseNote, sampleNotes, taskNotes } from "./notes.ts";
import { Sample } from "./sample.ts";
import { merged, type Side } from "./side.ts";
import { type Pair, pairByTask } from "./tasks.ts";

/** The defaults of a comparison. The confidence is high because six measures are tested at once. */
export const USUAL_STANDARD = { confidence: 0.99, tolerance: 0.05 };

export interface Comparison {
  /** True if the whole, or any one class, is a regression. */
  regression: boolean;
  overall: Judgement;
  /** Empty when there is only one class. */
  classes: (Judgement & { taskClass: string })[];
  successKnown: boolean;
  ceilingsDiffer: boolean;
  notes: string[];
}

/**
 * Compares B with A, class by class and over the mix of classes that they share. Neither may be empty. Nothing is
 * random, so the same runs always give the same verdict.
 */
export function compareRuns(
  { a, b }: { a: Side; b: Side },
  { confidence, tolerance }: { confidence: number; tolerance: number },
): Comparison {
  assertPricedAlike(a, b, tolerance);
  const shared = [...a.classes].flatMap(([taskClass, ofA]) => {
    const ofB = b.classes.get(taskClass);
    return ofB ? [pairByTask(taskClass, ofA, ofB)] : [];
  });
  const pairs = shared.length > 0 ? shared : [pairByTask("all classes", merged(a), merged(b))];
  const scored = a.scored > 0 && b.scored > 0;
  const judgeOf = (some: Pair[], level: number) =>
    judge(
      {
        a: sampleOf(some, "a"),
        b: sampleOf(some, "b"),
        tasks: some.flatMap(({ tasks }) => tasks),
        allPaired: some.every(({ tasks }) => tasks.length > 0),
      },
      { confidence: level, tolerance, scored },
    );

  const overall = judgeOf(pairs, confidence);
  // Each class is one more chance of a false alarm, so they share the allowance between them.
  // Paired tasks are judged at each end alone, which uses twice as much of it.
  const perClass = 1 - (1 - confidence) / pairs.length / (overall.paired ? 2 : 1);
  const classes = (pairs.length > 1 ? pairs : [])
    .map((pair) => ({ taskClass: pair.taskClass, ...judgeOf([pair], perClass) }))
    .sort((x, y) => y.runs.a + y.runs.b - x.runs.a - x.runs.b);
  const ceilingNotes = pairs.flatMap(ceilingNote);
  return {
    regression: [overall, ...classes].some(({ verdict }) => verdict === "regression"),
    overall,
    classes,
    successKnown: scored,
    ceilingsDiffer: ceilingNotes.length > 0,
    notes: [
      ...ceilingNotes.slice(0, 5),
      ...classNotes(a, b, shared),
      ...taskNotes(a, b, pairs, overall),
      ...noiseNote(overall, confidence),
      ...sampleNotes(a, b, overall),
    ],
  };
}

/** A side that moved to a model with no price would look cheaper, and pass. */
function assertPricedAlike(a: Side, b: Side, tolerance: number): void {
  if (a.runs === 0 || b.runs === 0)
    throw new Error(
      `Costs cannot be compared: no span shows the model calls of ${a.runs === 0 ? "A" : "B"}'s runs.`,
    );
  const unpricedShare = (side: Side) => side.unpricedCalls / Math.max(1, side.modelCalls);
  const [ofA, ofB] = [unpricedShare(a), unpricedShare(b)];
  if (Math.abs(ofA - ofB) <= tolerance) return;
  throw new Error(
    `Costs cannot be compared: ${formatPercent(ofA)} of A's model calls and ${formatPercent(ofB)} of B's have no price. ` +
      "`runledger report --by model` names the models. Price them under `models:` in the policy.",
  );
}

/** A class counts for the harmonic mean of its two sizes, which gives the narrowest interval. */
const sampleOf = (pairs: Pair[], side: "a" | "b") =>
  new Sample(
    pairs.map((pair) => ({
      stratum: pair[side],
      share: 1 / (1 / pair.a.costs.length + 1 / pair.b.costs.length),
    })),
  );
