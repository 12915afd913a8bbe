import { ROOT_CONTEXT } from "@opentelemetry/api";
import { definePolicy } from "../../../core/index.ts";
import { textForGist } from "../../run/fingerprint.ts";
import type { RunPlugins, Runtime } from "../../run/runtime.ts";
import type { Pools } from "../../sharing/pools/pools.ts";
import { type ExecParent, refusedByExec } from "./parent.ts";

/**
 * Makes this process a part of the run of the `exec` that started it. The process keeps its own runs and their
 * ceilings, but only `exec` records, so that a step is counted once. A run's `remaining` here shows only this
 * process's own ceilings.
 */
export function joinExec(runtime: Runtime, pools: Pools, parent: ExecParent): void {
  const { labels } = parent.link;
  runtime.telemetry.recordNothing();
  runtime.plugins.aroundTool = admitToolsAtExec(runtime, parent);
  pools.limits.chargedElsewhere = labels;
  if (runtime.processRun) return;
  const { policy } = runtime;
  // Only this process sees agents and nodes, so it names their kinds. All else is enforced by exec.
  const { agentKinds, nodeKinds } = policy.forClass(labels.taskClass);
  const bare = definePolicy({}).forClass(undefined, { keepBack: false, loops: "off" });
  runtime.processRun = runtime.startRun({
    boundary: "exec",
    labels,
    policy,
    classPolicy: { ...bare, agentKinds, nodeKinds },
    parent: undefined,
    context: ROOT_CONTEXT,
  });
}

/** Makes a tool call wait until `exec` has admitted it too. */
const admitToolsAtExec =
  (runtime: Runtime, parent: ExecParent): RunPlugins["aroundTool"] =>
  (run, tool, attempt, execute) => {
    const scope = { ...runtime.scope, retry: { attempt } };
    const { name, callId, price, kind } = tool;
    return async () => {
      const described = { name, callId, price, kind, args: run.fingerprints.of(tool.args) };
      const argsText = textForGist(tool.args);
      const channel = parent.ask(scope, { type: "tool", tool: described });
      if (!(await channel.next())) throw refusedByExec(run, (await channel.ended)?.refusal);
      const report = (result: unknown, failed: boolean) => {
        const gist = run.fingerprints.gistOf(argsText, result, failed);
        channel.send({ type: "result", result: run.fingerprints.of(result), failed, gist });
        return channel.ended;
      };
      try {
        const result = await execute();
        await report(result, tool.failed?.(result) ?? false);
        return result;
      } catch (error) {
        await report(error instanceof Error ? error.message : error, true);
        throw error;
      }
    };
  };
