import {
  type CostBasis,
  type Ledger,
  type Reason,
  type Step,
  TOKENS,
  TOOL_CALLS,
  type Tokens,
  toUsd,
  USD,
  VERIFICATION,
} from "../../core/index.ts";

/**
 * What made a set of calls one run.
 *
 * @example
 * if (isBudgetError(error) && error.boundary === "conversation") startNewChat();
 */
export type Boundary =
  "withRun" | "lease" | "exec" | "gate" | "process" | "request" | "agent" | "conversation" | "call";

/**
 * What a run and its child runs have used. `ms` is the time that counts against `wallClock`.
 *
 * @example
 * const { usd, tokens, toolCalls, ms } = result.spent;
 */
export interface Spent {
  usd: number;
  tokens: number;
  toolCalls: number;
  ms: number;
}

/**
 * What is neither spent nor held, under the tightest ceiling; `Infinity` where there is none.
 *
 * @example
 * if (run.remaining.usd < 0.05) return draft;
 */
export type Remaining = Spent;

/**
 * One attempt at a model call or tool call, or one lease, with what it cost.
 *
 * @example
 * for (const { name, usd, runningUsd } of result.trajectory) console.log(name, usd, runningUsd);
 */
export interface TrajectoryStep {
  type: Step["type"];
  /** The model or the tool. */
  name: string;
  kind: string;
  attempt: number;
  outcome: Step["outcome"];
  usd: number;
  /** The run's cost up to and including this step. */
  runningUsd: number;
  basis: CostBasis;
  tokens: Tokens;
  startMs: number;
  durationMs: number;
}

interface ResultFacts {
  runId: string;
  traceId: string;
  /** Each rung of the ladder that changed a step, and whatever else kept the run from being plainly ok. */
  reasons: Reason[];
  /** In shadow mode: the reasons that enforcement would have given. */
  shadow: Reason[];
  /** Undefined unless the task class has a reserve for verification. */
  verified: boolean | undefined;
  spent: Spent;
  /** For a run that was given a `lease`: what to send back, so that the unspent part returns. */
  receipt?: string;
  /** The steps in the order that they ended, those of child runs included. */
  trajectory: TrajectoryStep[];
}

/**
 * What `withRun` gives. The `status` is `ok` if the budget changed nothing, `degraded` if it changed or left out
 * some of the work, and `exhausted` if it stopped the run.
 *
 * @example
 * const answer = result.status === "exhausted" ? result.partial : result.value;
 */
export type RunResult<T> = ResultFacts &
  (
    | { status: "ok" | "degraded"; value: T; partial?: undefined; exceeded?: undefined }
    | {
        status: "exhausted";
        /** Set if the function returned all the same, as it does when a framework swallows the refusal. */
        value?: T | undefined;
        /** What `run.setPartial` was last given, else the last text that a model wrote. */
        partial: unknown;
        /** The ceiling's name. */
        exceeded: string;
      }
  );

export function trajectoryOf(steps: readonly Step[]): TrajectoryStep[] {
  let running = 0;
  return steps.map(({ type, name, kind, attempt, outcome, cost, basis, tokens, startMs, durationMs }) => {
    running += cost;
    const [usd, runningUsd] = [toUsd(cost), toUsd(running)];
    return { type, name, kind, attempt, outcome, usd, runningUsd, basis, tokens, startMs, durationMs };
  });
}

export function spentOn({ account: { spent }, clock }: Ledger, now: number): Spent {
  return {
    usd: toUsd(spent[USD]),
    tokens: spent[TOKENS],
    toolCalls: spent[TOOL_CALLS],
    ms: Math.round(clock.elapsed(now)),
  };
}

export function remainingOn(ledger: Ledger, now: number): Remaining {
  const accounts = ledger.accountsFor({ kind: VERIFICATION }).filter(({ role }) => role !== "share");
  const least = (left: (account: Ledger["account"]) => number) =>
    Math.max(0, Math.min(...accounts.map(left)));
  return {
    usd: toUsd(least((account) => account.room(USD))),
    tokens: least((account) => account.room(TOKENS)),
    toolCalls: least((account) => account.room(TOOL_CALLS)),
    ms: least((account) => account.timeLeft(now)),
  };
}
