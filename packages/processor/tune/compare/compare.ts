import { counted, formatPercent } from "../../analyse/index.ts";
import { FEWEST_RUNS, type Judgement, judge } from "./judge.ts";
import { Sample } from "./sample.ts";
import { merged, type Side } from "./side.ts";
import { type Pair, pairByTask } from "./tasks.ts";

/** The mix is worth a word once a class's share of the runs moves by this much. */
const MIX_SHIFT = 0.1;

/** What a comparison is held to unless the user says otherwise. */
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

/** Compares B with A, class by class and over the mix of classes that they share. Neither may be empty. */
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

function ceilingNote({ taskClass, a, b }: Pair): string[] {
  if (a.ceilings.size === b.ceilings.size && [...a.ceilings].every((each) => b.ceilings.has(each))) return [];
  const [ofA, ofB] = [a, b].map(({ ceilings }) =>
    ceilings.size > 3 ? "many" : [...ceilings].sort().join(" or "),
  );
  return [
    `The ceilings differ in ${taskClass}: A had ${ofA}, B had ${ofB}. A change may come from that, not from the design.`,
  ];
}

function classNotes(a: Side, b: Side, shared: Pair[]): string[] {
  if (shared.length === 0)
    return ["A and B have no task class in common, so all their runs are compared as one."];
  const notes: string[] = [];
  for (const [name, side, other] of [
    ["A", a, b],
    ["B", b, a],
  ] as const) {
    const own = [...side.classes.keys()].filter((taskClass) => !other.classes.has(taskClass));
    if (own.length === 0) continue;
    notes.push(
      `Left out, as only ${name} has runs of it: ${own.slice(0, 5).join(", ")}${own.length > 5 ? " and more" : ""}.`,
    );
  }
  if (
    shared.length > 1 &&
    shared.some((pair) => Math.abs(pair.a.costs.length / a.runs - pair.b.costs.length / b.runs) >= MIX_SHIFT)
  ) {
    notes.push("A and B have different mixes of task classes. The overall figures weight both to one mix.");
  }
  return notes;
}

function taskNotes(a: Side, b: Side, pairs: Pair[], overall: Judgement): string[] {
  const leftOut = (side: Side, name: "a" | "b") =>
    pairs.reduce(
      (runs, pair) =>
        runs + (side.classes.get(pair.taskClass)?.costs.length ?? side.runs) - pair[name].costs.length,
      0,
    );
  const [ofA, ofB] = [leftOut(a, "a"), leftOut(b, "b")];
  if (ofA + ofB > 0)
    return [
      `Left out, as the other side has no run of their task: ${counted(ofA, "run")} of A and ${counted(ofB, "run")} of B.`,
    ];
  if (overall.paired || overall.verdict !== "no clear change") return [];
  return [
    "The runs are not paired. If both sides ran the same tasks, give each run its task's id, as in withRun({ taskId }), and far smaller changes will show.",
  ];
}

function sampleNotes(a: Side, b: Side, overall: Judgement): string[] {
  const unscored = [a.scored === 0 && "A", b.scored === 0 && "B"].filter(Boolean).join(" and ");
  const unknown = a.unknown + b.unknown;
  const unpriced = a.unpricedCalls + b.unpricedCalls;
  return [
    unscored !== "" &&
      `Success is unknown for ${unscored}, so only cost is compared, and cheaper may mean giving up sooner. Record it with run.set({ success }).`,
    unscored === "" &&
      unknown > 0 &&
      `Success is unknown for ${counted(unknown, "run")}, which the success rate and the cost per success leave out.`,
    a.unknownCostRuns + b.unknownCostRuns > 0 &&
      `Left out: ${counted(a.unknownCostRuns + b.unknownCostRuns, "run")} whose cost is unknown.`,
    unpriced > 0 &&
      `The costs leave out ${counted(unpriced, "call")} with no price. Add the models to the policy.`,
    overall.verdict === "too few runs" && `A verdict takes at least ${FEWEST_RUNS} runs on each side.`,
  ].filter((note) => note !== false);
}
