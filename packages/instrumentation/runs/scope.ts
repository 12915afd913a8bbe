import { type Context, createContextKey } from "@opentelemetry/api";
import type { Place, RunFacts } from "../../core/index.ts";
import type { Reply } from "../formats/index.ts";
import { activeContext, withContext } from "../telemetry/index.ts";
import type { AttemptKey } from "./attempts.ts";
import type { Run } from "./run.ts";
import type { ToolRun } from "./run-tool.ts";

/** A boundary, such as an incoming request, that becomes a run only when a step is taken inside it. */
export interface Entry {
  readonly facts: RunFacts;
  readonly entryPoint: string;
  /** The run, opened by the first call. Undefined once the boundary has closed. */
  run(): Run | undefined;
  /** The run that a `withRun` inside the boundary is a child of, if there is one. */
  parent(): Run | undefined;
}

export interface RunningTool {
  run: Run;
  name: string;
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

export const currentScope = (): Scope => scopeOf(activeContext());

/** A context that has the current scope with these changes. */
export const withScope = (changes: Scope, context = activeContext()): Context =>
  context.setValue(KEY, Object.assign({}, currentScope(), changes));

/** Runs `fn` in the current scope with these changes. */
export function inScope<T>(changes: Scope, fn: () => T, context = activeContext()): T {
  return withContext(withScope(changes, context), fn);
}

let wholeProcess: Run | undefined;

/** The run of a process that was started with a lease. Every other run in it is its child. */
export const processRun = (): Run | undefined => wholeProcess;

export function setProcessRun(run: Run): void {
  wholeProcess = run;
}

/**
 * The run that a step in this scope belongs to, short of a conversation. Work that outlives `withRun`
 * stays on its budget. Work that outlives a boundary we inferred may be unrelated, and does not.
 */
export function runOf({ run, entry }: Scope): Run | undefined {
  return run && (run.isOpen || run.boundary === "withRun" || run.ledger.ended)
    ? run
    : (entry?.run() ?? wholeProcess);
}

export const placeOf = ({ round, branch, optional }: Scope, kind: string): Place => ({
  kind,
  round,
  branch,
  optional,
});

/** Which attempt a step is: it repeats a failed one with this key, or the code around it says so. */
export function attemptOf(run: Run, { retry }: Scope, key: AttemptKey): number {
  const attempt = Math.max(run.attempts.begin(key), retry?.attempt ?? 1);
  if (retry) retry.attempt = 1;
  return attempt;
}
