import { type Context, createContextKey } from "@opentelemetry/api";
import type { Place, RunFacts } from "../../core/index.ts";
import type { Reply } from "../formats/index.ts";
import { Attempts } from "./attempts.ts";
import type { Run } from "./run.ts";
import type { ToolRun } from "./tool-run.ts";

/** A boundary, such as an incoming request, that becomes a run only when a step is taken inside it. */
export interface Entry {
  readonly facts: RunFacts;
  readonly entryPoint: string;
  /** Its own work is done, so work that has a boundary of its own is no longer a part of it. */
  readonly answered: boolean;
  /** The run, opened by the first call. Undefined once the boundary has closed. */
  run(): Run | undefined;
  /** The run that a `withRun` inside the boundary is a child of, if there is one. */
  parent(): Run | undefined;
}

interface RunningTool {
  run: Run;
  name: string;
  /** It has a price, which covers the paid work that it does. */
  readonly priced: boolean;
  /** The hooks that have seen the call. */
  seenBy: string[];
  /** Admits the call again, under another name or price. */
  refine: ((as: ToolRun<never>) => Promise<void>) | undefined;
}

/** Where running code stands. It travels with the OpenTelemetry context. */
export interface Scope {
  readonly run?: Run | undefined;
  readonly entry?: Entry | undefined;
  /** The step kind, where `step()` or the policy names one. */
  readonly kind?: string | undefined;
  readonly round?: object | undefined;
  readonly branch?: boolean | undefined;
  readonly optional?: boolean | undefined;
  /** A framework hook sees each tool call here and can refuse it alone. */
  readonly hooked?: boolean | undefined;
  /** The tools that the framework runs, where it may offer others too. */
  readonly runTools?: readonly string[] | undefined;
  readonly tool?: RunningTool | undefined;
  /** Set by code that retries and counts its own attempts. The first step inside takes the number. */
  readonly retry?: { attempt: number } | undefined;
  /** Model calls here go to the model that they name, and their replies are shown to this. */
  readonly listener?: { logprobs: boolean; hear(reply: Reply): void } | undefined;
}

const KEY = createContextKey("runledger.scope");
const OUTSIDE: Scope = {};

export const scopeOf = (context: Context): Scope => (context.getValue(KEY) as Scope | undefined) ?? OUTSIDE;

export const changeScope = (context: Context, scope: Scope, changes: Scope): Context =>
  context.setValue(KEY, { ...scope, ...changes });

export const placeOf = ({ round, branch, optional }: Scope, kind: string): Place => ({
  kind,
  round,
  branch,
  optional,
});

/** Which attempt a step is: it repeats a failed one with this key, or the code around it says so. */
export function attemptOf(run: Run, { retry }: Scope, key: string): number {
  const attempt = Math.max(run.featureIfUsed(Attempts)?.begin(key) ?? 1, retry?.attempt ?? 1);
  if (retry) retry.attempt = 1;
  return attempt;
}
