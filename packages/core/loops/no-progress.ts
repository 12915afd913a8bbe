import { type Call, follows, hasFailed, isSameCall, isSameResult } from "./call.ts";
import { commonest, type LoopDetector, type Sighting } from "./detector.ts";
import type { WorkerHistory } from "./worker-history.ts";

export interface NoProgressLimits {
  /** Calls since the last progress that failed or brought nothing new. */
  fruitless: number;
  /** How many of them got an answer that the worker already had. */
  known: number;
}

/** `npm run test:corpus` cross-validates these. */
export const NO_PROGRESS: NoProgressLimits = { fruitless: 4, known: 3 };

/** An agent often gets past one error at its fourth or fifth try. */
const ONE_ERROR_TRIES = 5;

/**
 * Since its last progress a worker has only failed or gone over old ground. Real loops vary their order and
 * their arguments, so this counts and does not look for an exact period.
 */
export class NoProgress implements LoopDetector {
  readonly #limits: NoProgressLimits;
  /** The sighting that each call was last in, so that a loop keeps its name as it turns. */
  #named: WeakMap<Call, Pick<Sighting, "kind" | "subject">> | undefined;

  constructor(limits: NoProgressLimits) {
    this.#limits = limits;
  }

  see(call: Call, history: WorkerHistory): Sighting | undefined {
    const { step } = call;
    if (step.type !== "tool" || !isFruitless(call) || history.sinceProgress.length < this.#limits.fruitless)
      return undefined;
    const calls = history.sinceProgress.filter(isFruitless);
    // One call alone is a repeated call or a retry storm.
    if (calls.every((each) => isSameCall(each.step, step))) return undefined;
    const tries = calls.filter(
      (each, at) => at === 0 || !hasFailed(each.step) || follows(each.step, (calls[at - 1] as Call).step),
    );
    const oneError = calls.every((each) => each.verdict === "setback" && isSameResult(each.step, step));
    if (tries.length < (oneError ? ONE_ERROR_TRIES : this.#limits.fruitless)) return undefined;
    if (tries.filter((each) => wasKnown(each, history)).length < this.#limits.known) return undefined;

    const failures = calls.filter((each) => hasFailed(each.step));
    const isStorm =
      failures.length === calls.length && failures.every((each) => each.step.name === step.name);
    const names = calls.map((each) => each.step.name);
    this.#named ??= new WeakMap();
    const named = this.#named.get(calls.at(-2) as Call) ?? {
      kind: isStorm ? "retry_storm" : "cycle",
      subject: commonest(names),
    };
    this.#named.set(call, named);
    const members = [...new Set(names)].sort().join(", ");
    return {
      ...named,
      calls,
      describe: (count) =>
        isStorm
          ? `${step.name} failed ${count} times and was tried again and again`
          : `${count} calls of ${members} went round again and brought nothing new`,
    };
  }
}

const isFruitless = ({ verdict }: Call): boolean =>
  verdict === "stale" || verdict === "echo" || verdict === "setback";

/** Whether the worker already had this result. An error must be the very same: "no such file" about another file is news. */
const wasKnown = ({ step, index, verdict }: Call, history: WorkerHistory): boolean =>
  verdict !== "setback" ||
  (step.result !== "" &&
    history.tools.some(
      (each) => each.index < index && each.step.name === step.name && each.step.result === step.result,
    ));
