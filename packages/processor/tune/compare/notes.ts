// What a reader of a comparison must know to trust its verdict.
import { counted, formatPercent } from "../../../core/index.ts";
import { FEWEST_RUNS, type Judgement } from "./judge.ts";
import type { Side } from "./side.ts";
import { leastRiseFound, type Pair } from "./tasks.ts";

/** The mix is worth a word once a class's share of the runs moves by this much. */
const MIX_SHIFT = 0.1;

/** A comparison that would often miss a rise of this size says so. */
const RISE_TO_FIND = 0.25;

export function ceilingNote({ taskClass, a, b }: Pair): string[] {
  if (a.ceilings.size === b.ceilings.size && [...a.ceilings].every((each) => b.ceilings.has(each))) return [];
  const [ofA, ofB] = [a, b].map(({ ceilings }) =>
    ceilings.size > 3 ? "many" : [...ceilings].sort().join(" or "),
  );
  return [
    `The ceilings differ in ${taskClass}: A had ${ofA}, B had ${ofB}. A change may come from that, not from the design.`,
  ];
}

export function classNotes(a: Side, b: Side, shared: Pair[]): string[] {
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

export function taskNotes(a: Side, b: Side, pairs: Pair[], overall: Judgement): string[] {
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

/** "No clear change" says little where one task's cost differs widely from run to run. */
export function noiseNote({ paired, verdict }: Judgement, confidence: number): string[] {
  if (!paired || verdict !== "no clear change") return [];
  const found = leastRiseFound(paired.change, confidence);
  if (found <= RISE_TO_FIND) return [];
  // Noise falls with the square root of the number of runs.
  const times = Math.ceil((Math.log1p(found) / Math.log1p(RISE_TO_FIND)) ** 2);
  return [
    `A task's cost varies so much from run to run that a rise under ${formatPercent(found)} may well be missed. ` +
      `To find one of ${formatPercent(RISE_TO_FIND)} nine times in ten, make ${times} times as many runs, of these tasks or of more.`,
  ];
}

export function sampleNotes(a: Side, b: Side, overall: Judgement): string[] {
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
