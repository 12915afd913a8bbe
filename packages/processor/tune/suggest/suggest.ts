import { allTokens, counted, type Policy, type RunRecord, toUsd } from "../../../core/index.ts";
import { type Recording, recordingOf } from "../replay/recording.ts";
import { replayRun } from "../replay/replay-run.ts";
import { ReplayTotals } from "../replay/totals.ts";
import { succeeded } from "../success.ts";
import { type CeilingName, leastCeiling, Need, roundUp, type Trial, trialOf } from "./need.ts";

const CURVE_SHARES = [0.5, 0.8, 0.9, 0.95, 0.99, 1];
/** Stands in for the tail that a small sample has not shown yet. */
const SMALL_SAMPLE_FACTOR = 2;

/** One ceiling, and what replaying the class's runs under it gives. */
interface CurvePoint {
  limit: number;
  /** The share of the runs to keep that go through unchanged. */
  kept: number;
  totals: ReplayTotals;
}

export interface ClassSuggestion {
  taskClass: string;
  runs: number;
  /** The runs that the ceiling is meant to keep: the successful ones, or all that are not known to have failed. */
  basis: { runs: number; name: "successful runs" | "runs not known to have failed" | "runs" };
  ceiling: CeilingName;
  chosen: CurvePoint | undefined;
  /** By rising ceiling, the chosen one included. */
  curve: CurvePoint[];
  notes: string[];
}

/** In the policy's own units. */
export const ceilingValue = (name: CeilingName, limit: number): number =>
  name === "usd" ? toUsd(limit) : limit;

/** Finds the ceiling that leaves `keep` of a class's successful runs unchanged, on top of a policy. */
export function suggestForClass(
  taskClass: string,
  runs: readonly RunRecord[],
  { policy, keep }: { policy: Policy; keep: number },
): ClassSuggestion {
  const enforced = policy.withMode("enforce");
  const recordings = runs.filter(isWhole).map((run) => recordingOf(run, enforced));
  const notes: string[] = [];
  if (recordings.length < runs.length) {
    notes.push(`Left out: ${counted(runs.length - recordings.length, "run")} with steps missing.`);
  }
  const ceiling = chooseCeiling(recordings, notes);
  const trialAt = (limit: number) => trialOf(enforced.forClass(taskClass), ceiling, limit);
  const without = trialAt(Infinity);
  const all = recordings.map((recording) => new Need(recording, ceiling, without));
  // A new run needs more than the k-th of n with a chance of 1 - k / (n + 1).
  const fewest = keep < 1 ? Math.ceil(keep / (1 - keep) - 1e-9) : 1;
  const { toKeep, name } = chooseBasis(all, fewest, notes);
  const facts = { taskClass, runs: all.length, basis: { runs: toKeep.length, name }, ceiling, notes };
  if (toKeep.length === 0) return { ...facts, chosen: undefined, curve: [] };

  const rankOf = (share: number) => Math.min(toKeep.length, Math.ceil(share * (toKeep.length + 1) - 1e-9));
  const needOf = (share: number) => leastCeiling(toKeep, rankOf(share), trialAt);
  const pointAt = (limit: number, skip = false) => replayAll(all, new Set(toKeep), trialAt(limit), skip);

  const tooFew = toKeep.length < fewest;
  if (tooFew) {
    notes.push(
      `Only ${counted(toKeep.length, "run")} to go by: this share takes at least ${fewest} to estimate. ` +
        "The ceiling is a guess, twice what the dearest of them needed.",
    );
  }
  let chosen = pointAt(roundUp(needOf(keep) * (tooFew ? SMALL_SAMPLE_FACTOR : 1)));
  // More room nearly always helps a run, but it also changes the caps of parallel calls.
  for (let tries = 0; chosen.kept < keep && tries < 50; tries++)
    chosen = pointAt(roundUp(chosen.limit * 1.02));

  const limits = new Set([chosen.limit, ...CURVE_SHARES.map(needOf)]);
  const curve = [...limits]
    .sort((a, b) => a - b)
    .map((limit) => (limit === chosen.limit ? chosen : pointAt(limit, true)));
  notes.push(...historyNotes(all, toKeep));
  return { ...facts, chosen, curve };
}

const successOf = ({ recording }: Need) => succeeded(recording.run);

const isWhole = ({ steps, status, costUnknown }: RunRecord) =>
  steps.length > 0 && !costUnknown && status !== "open";

/** A USD ceiling would refuse a model with no price, and says nothing where all is free. */
function chooseCeiling(recordings: Recording[], notes: string[]): CeilingName {
  const steps = recordings.flatMap((recording) => recording.steps);
  const unpriced = steps.find((step) => step.call && !step.call.price);
  if (steps.length === 0 || (!unpriced && steps.some((step) => step.cost > 0))) return "usd";
  const counted = steps.some((step) => allTokens(step.tokens) > 0);
  notes.push(
    `${unpriced ? `The model ${unpriced.name} has no price` : "No cost was recorded"}, so the ceiling is on ` +
      `${counted ? "tokens" : "tool calls"}. Add prices to the policy to get one in USD.`,
  );
  return counted ? "tokens" : "toolCalls";
}

function chooseBasis(all: Need[], fewest: number, notes: string[]) {
  const successes = all.filter((each) => successOf(each));
  const notFailed = all.filter((each) => successOf(each) !== false);
  const unknown = notFailed.length - successes.length;
  if (successes.length > 0 && (successes.length >= fewest || unknown === 0)) {
    return { toKeep: successes, name: "successful runs" as const };
  }
  if (unknown > 0) {
    notes.push(
      `Success is unknown for ${counted(unknown, "run")}, so the ceiling protects dear failures too. ` +
        "Record it with run.set({ success }).",
    );
    return { toKeep: notFailed, name: "runs not known to have failed" as const };
  }
  if (all.length > 0) notes.push("No run succeeded, so the ceiling comes from the failed ones.");
  return { toKeep: all, name: "runs" as const };
}

/** With `skip`, a run that a lower ceiling left unchanged is taken to be so under this one too. */
function replayAll(all: Need[], toKeep: Set<Need>, { limit, policy }: Trial, skip: boolean): CurvePoint {
  const totals = new ReplayTotals();
  let kept = 0;
  for (const need of all) {
    const replay = skip && limit >= need.enough ? need.free : replayRun(need.recording, policy);
    totals.add(replay, successOf(need));
    if (toKeep.has(need) && need.isUnchangedIn(replay)) kept++;
  }
  return { limit, kept: kept / toKeep.size, totals };
}

function historyNotes(all: Need[], toKeep: Need[]): string[] {
  const stopped = all.filter((each) => each.recording.run.status === "exhausted").length;
  const cutAnyway = toKeep.filter((each) => each.free.verdict === "cut").length;
  const [unlisted] = all.flatMap((each) => [...each.recording.unlisted]);
  return [
    stopped > 0 && `${counted(stopped, "run")} ran out of budget when recorded, so the true tail is longer.`,
    cutAnyway > 0 &&
      `The rest of the policy cuts ${cutAnyway} of the runs to keep, whatever this ceiling is.`,
    unlisted !== undefined &&
      `The policy has no price for ${unlisted}. Add one, or this ceiling will refuse it.`,
  ].filter((note) => note !== false);
}
