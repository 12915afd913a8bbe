import {
  allInput,
  allOutput,
  endOf,
  type ModelCall,
  type Policy,
  type RunRecord,
  type Step,
} from "../../../core/index.ts";
import { withWorstCaseOf } from "./worst-case.ts";

/** The live estimate of input that no earlier reply has measured comes out about this much too high. */
const OVERESTIMATE = 1.5;

/** Stands in for a model's own limit, which spans don't carry. */
const USUAL_OUTPUT_LIMIT = 32_768;

/** Steps that start this close together count each other when they share out the room. */
const TOGETHER_MS = 5;

/** Each call reviews all that it offers. More names than this are ids put into names, not tools. */
const MAX_OFFERED_TOOLS = 256;

/** A recorded step as admission would have seen it. */
export interface RecordedStep extends Step {
  call: ModelCall | undefined;
  /** How many model calls start with this one, itself included, from here on. */
  startingWith: number;
  /** The tool calls that its worker made between this model call and the next. */
  toolCalls: number;
}

/** What can be worked out about a run once, whatever ceilings it is replayed under. */
export interface Recording {
  run: RunRecord;
  policy: Policy;
  /** Those that were sent, in order of start. */
  steps: RecordedStep[];
  /** Their indexes, in order of end. */
  byEnd: number[];
  /** Models that cost money in the recording, and that the policy cannot price. */
  unlisted: Set<string>;
}

export function recordingOf(run: RunRecord, policy: Policy): Recording {
  const steps = run.steps
    .filter((step) => step.outcome !== "refused")
    .map((step): RecordedStep => Object.assign({ call: undefined, startingWith: 1, toolCalls: 0 }, step));
  const priceOf = (model: string) => policy.prices.find({ model, provider: "", at: run.startedAt });
  const tools = toolsByWorker(steps);
  const reasoning = new Set(steps.filter((step) => step.tokens.reasoning > 0).map((step) => step.name));
  const caching = new Set(steps.filter((step) => step.tokens.cacheWrite > 0).map((step) => step.name));
  const unlisted = new Set<string>();
  const latest = new Map<number, RecordedStep>();
  const measured = new Map<number, number>();

  for (const step of steps) {
    const asker = latest.get(step.worker);
    if (step.type === "tool" && asker) asker.toolCalls++;
    if (step.type !== "model") continue;
    latest.set(step.worker, step);

    const price = priceOf(step.name);
    if (step.basis === "unpriced") step.cost = price?.cost({ tokens: step.tokens }).total ?? 0;
    else if (!price && step.cost > 0) unlisted.add(step.name);

    // A failed call has no usage, and was as large as the one before it at least.
    const before = measured.get(step.worker) ?? 0;
    const input = allInput(step.tokens) || before;
    const known = before <= input ? before : 0;
    measured.set(step.worker, input);
    const call: ModelCall = {
      model: step.name,
      price,
      inputTokens: Math.ceil(known + (input - known) * OVERESTIMATE),
      countedTokens: known,
      cachedTokens: step.tokens.cacheRead,
      cachesSettings: caching.has(step.name) && step.name.includes("claude"),
      exposure: caching.has(step.name) ? { cacheWrite: "5m" } : {},
      maxOutputTokens: undefined,
      outputLimit: price?.maxOutputTokens ?? Math.max(USUAL_OUTPUT_LIMIT, allOutput(step.tokens)),
      leastOutputTokens: 1,
      choices: 1,
      reasons: reasoning.has(step.name),
      tools: tools.get(step.worker) ?? [],
      retry: step.attempt > 1,
      on: (model) => {
        const other = priceOf(model);
        return other && { ...call, model, price: other, cachedTokens: 0 };
      },
    };
    step.call = withWorstCaseOf(step, call);
  }
  countStartingTogether(steps.filter((step) => step.call));
  const byEnd = [...steps.keys()].sort((a, b) => endOf(steps[a] as Step) - endOf(steps[b] as Step));
  return { run, policy, steps, byEnd, unlisted };
}

/** Every call is taken to offer the tools that its worker used at some point. */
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
