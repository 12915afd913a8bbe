import { Activity } from "../../run/activity.ts";
import { runTool } from "../../run/run-tool.ts";
import type { Runtime } from "../../run/runtime.ts";
import type { ToolRun } from "../../run/tool-run.ts";

/** What the model reads in place of a refused call's result. The ledger's figures are not for providers. */
export const REFUSED =
  "The budget does not allow this tool call. Do not try it again; answer with what you have.";

/** Runs a call that a hook has seen as a step of the run that it is in. Outside any run it just runs. */
export async function hookedTool<T>(
  runtime: Runtime,
  tool: ToolRun<T>,
  execute: () => T | PromiseLike<T>,
): Promise<T> {
  const run = runtime.runOf() ?? runtime.conversations.expecting(tool.name, tool.args);
  return run ? runTool(runtime, run, tool, execute).finally(run.feature(Activity).begin()) : execute();
}
