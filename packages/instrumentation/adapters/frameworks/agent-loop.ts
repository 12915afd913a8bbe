import type { Context } from "@opentelemetry/api";
import type { RunFacts } from "../../../core/index.ts";
import { Activity } from "../../run/activity.ts";
import type { Run } from "../../run/run.ts";
import type { Runtime } from "../../run/runtime.ts";
import type { Scope } from "../../run/scope.ts";
import { endWith } from "../../run/supervise.ts";
import { agentRound } from "./skipped-agent.ts";

/** What a model reads from an agent that it called as a tool, if the ladder skips that agent. */
const SKIPPED = "The budget does not allow this review. Do not ask for it again; answer with what you have.";

export interface LoopStart {
  agent: string | undefined;
  model?: string | undefined;
  /** A hook sees each tool call that the loop makes. */
  hooked: boolean;
  /** The tools that the framework runs, where it may offer others too. */
  runTools?: readonly string[];
  /** It runs beside others, whose results a later step joins. */
  branch?: boolean;
  /** It goes on only while its stream is read, and does not say when its reader has left. */
  lazy?: boolean;
}

export interface AgentLoop {
  run: Run;
  /** The context for the loop's work. */
  context: Context;
  end(failure?: { error: unknown }): void;
}

/**
 * Starts a framework's loop. Outside any run it is a run. In a tool call, or as a parallel branch, it is
 * a worker of the run around it. Otherwise it is simply part of that run.
 */
export function beginLoop(
  runtime: Runtime,
  { agent, model, hooked, runTools, branch, lazy }: LoopStart,
): AgentLoop {
  const { scope } = runtime;
  const around = runAround(runtime, scope, { agent, model });
  const run =
    around && !scope.tool && !branch
      ? around
      : runtime.openRun({ boundary: "agent", facts: { agent, model }, parent: around });
  const kind = agent === undefined ? undefined : run.ledger.policy.agentKinds.get(agent);
  const inside = {
    run,
    hooked,
    ...(runTools && { runTools }),
    tool: undefined,
    // Code that asked a skipped agent to improve the draft gets the draft back.
    ...(kind && agentRound(kind, () => (scope.tool ? SKIPPED : around?.partial.value))),
    ...(branch && { branch }),
  };
  const context = runtime.withScope(inside, run === around ? undefined : run.context);
  const endWork = run.feature(Activity).begin(lazy ? run.ledger.policy.idleMs : undefined);
  return {
    run,
    context,
    end(failure) {
      endWork();
      if (run !== around) endWith(runtime, run, failure);
    },
  };
}

function runAround(runtime: Runtime, scope: Scope, facts: RunFacts): Run | undefined {
  const { run, entry } = scope;
  if (run || !entry) return runtime.runOf(scope);
  // After the response, the loop may be an unrelated job of a worker that the request started.
  if (entry.answered) return undefined;
  // So that a request which is not yet a run can be matched by its agent.
  Object.assign(entry.facts, facts);
  return runtime.runOf(scope);
}
