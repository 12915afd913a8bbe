import type { ModelCall, Policy, RunRecord, Step } from "../../../core/index.ts";
import { ClassReplies } from "./class-replies.ts";
import { findConversations, type Turn } from "./find-conversations.ts";
import { type Lanes, lanesOf } from "./lanes.ts";
import { takeOutWaits } from "./waits-for-people.ts";
import { writtenCalls } from "./written-calls.ts";

/** Steps that start this close together count each other when they share out the room. */
const TOGETHER_MS = 25;

/** Each call reviews all that it offers. More names than this are ids put into names, not tools. */
const MAX_OFFERED_TOOLS = 256;

/** A recorded step as admission would have seen it. Its start is on the run's wall clock. */
export interface RecordedStep extends Turn {
  /** With its start in real time. */
  original: Step;
  call: ModelCall | undefined;
  /** How many model calls start with this one, itself included, from here on. */
  startingWith: number;
}

/** What can be worked out about a run once, whatever ceilings it is replayed under. */
export interface Recording {
  run: RunRecord;
  policy: Policy;
  /** Those that were sent, in order of start. */
  steps: RecordedStep[];
  /** The run's time on its wall clock. */
  durationMs: number;
  lanes: Lanes;
  /** Models that cost money in the recording, and that the policy cannot price. */
  unlisted: Set<string>;
}

export function recordingOf(run: RunRecord, policy: Policy): Recording {
  const steps = run.steps
    .filter((step) => step.outcome !== "refused")
    .map(
      (original): RecordedStep =>
        Object.assign(
          { original, call: undefined, startingWith: 1, conversation: -1, toolCalls: 0 },
          original,
        ),
    );
  const priceOf = (model: string, { provider = "" }: Step) =>
    policy.prices.find({ model, provider, at: run.startedAt });
  const models = steps.filter((step) => step.type === "model");
  const unlisted = new Set<string>();
  for (const step of models) {
    const price = priceOf(step.name, step);
    if (step.basis === "unpriced") step.cost = price?.cost({ tokens: step.tokens }).total ?? 0;
    else if (!price && step.cost > 0) unlisted.add(step.name);
  }

  const toolsOf = toolsByWorker(steps);
  for (const turns of findConversations(steps)) {
    const asker = turns.find((turn) => turn.toolCalls > 0);
    const calls = writtenCalls(turns, { tools: (asker && toolsOf.get(asker.worker)) ?? [], priceOf });
    for (const [at, turn] of turns.entries()) turn.call = calls[at];
  }
  const byModel = new Map<string, RecordedStep[]>();
  for (const step of models) if (!byModel.get(step.name)?.push(step)) byModel.set(step.name, [step]);
  for (const alike of byModel.values()) {
    const usual = new ClassReplies(alike);
    for (const { call } of alike) if (call) call.usual = usual;
  }

  const durationMs = takeOutWaits(run, steps);
  countStartingTogether(models);
  return { run, policy, steps, durationMs, lanes: lanesOf(steps), unlisted };
}

/** A call in a tool loop is taken to offer the tools that its worker used at some point. */
function toolsByWorker(steps: readonly Step[]): Map<number, string[]> {
  const names = new Map<number, Set<string>>();
  for (const { type, worker, name } of steps) {
    if (type === "tool") names.set(worker, (names.get(worker) ?? new Set<string>()).add(name));
  }
  return new Map([...names].map(([worker, used]) => [worker, [...used].slice(0, MAX_OFFERED_TOOLS)]));
}

function countStartingTogether(calls: RecordedStep[]): void {
  let end = 0;
  calls.forEach((step, at) => {
    const until = step.startMs + Math.min(TOGETHER_MS, step.durationMs);
    while (end <= at || (calls[end]?.startMs ?? Infinity) < until) end++;
    step.startingWith = end - at;
  });
}
