import { ABANDONED_MS, Activity } from "../../run/activity.ts";
import { budgetErrorIn } from "../../run/budget-error.ts";
import type { Runtime } from "../../run/runtime.ts";
import { type AgentLoop, beginLoop } from "./agent-loop.ts";
import { REFUSED } from "./hooked-tool.ts";

export type Execute = (input: unknown, options?: { toolCallId?: string }) => unknown;
export type Tools = Record<string, { execute?: Execute | undefined } | undefined>;

/** A `generateText` or `streamText` call, in any version of the SDK. */
interface TextCall {
  functionId: string | undefined;
  modelId: string | undefined;
  tools: Tools;
  runsTools: boolean;
  streams: boolean;
}

export const runsAny = (tools: Tools): boolean => Object.values(tools).some((tool) => tool?.execute);

/** The SDK shows the model what a tool threw. */
export const forModel = (error: unknown): unknown =>
  budgetErrorIn(error) ? new Error(REFUSED, { cause: error }) : error;

/** Starts the call's loop, which ends by itself if it is abandoned. Undefined if the call is no loop. */
export function beginTextLoop(runtime: Runtime, call: TextCall, ended?: () => void): AgentLoop | undefined {
  const { functionId: agent, modelId: model, tools, runsTools, streams: lazy } = call;
  // A lone call may be one turn of a hand-written loop, which its conversation holds to one budget.
  if (!runsTools && !agent) return undefined;
  const runTools = Object.keys(tools).filter((name) => tools[name]?.execute);
  const loop = beginLoop(runtime, { agent, model, hooked: false, runTools, lazy });
  const end: AgentLoop["end"] = (failure) => {
    clearInterval(watchdog);
    ended?.();
    runtime.warnings.guarded("ending a run", () => loop.end(failure));
  };
  const watchdog = setInterval(
    () => loop.run.feature(Activity).quietMs >= ABANDONED_MS && end(),
    ABANDONED_MS,
  ).unref();
  return { ...loop, end };
}
