import type { Runtime } from "../../run/runtime.ts";
import { WireTools } from "../../run/wire-tools.ts";
import type { Hook } from "../loading/hook.ts";
import { beginLoop } from "./agent-loop.ts";
import { beginTextLoop, type Execute, forModel, type Tools } from "./ai-sdk-loop.ts";
import { hookedTool } from "./hooked-tool.ts";

interface Agent {
  name: string;
}

/** What an agent's methods give. Mastra reports most failures here, and does not throw them. */
interface Output {
  error?: unknown;
  finishReason?: unknown;
  /** Unlike the promises beside it, this does not start to read the stream. Version 0 lacks it. */
  _waitUntilFinished?(): Promise<void>;
}

type Ask = (this: Agent, ...args: unknown[]) => Promise<Output>;
type ConvertTools = (this: Agent, ...args: unknown[]) => Promise<Tools>;
type ExecuteWorkflow = (this: unknown, run: { workflowId?: string }) => Promise<Output>;

const failureIn = (output: Output | undefined) => (output?.error ? { error: output.error } : undefined);

/** One call of an agent is a loop, which lasts until its answer has been written. */
const asLoop =
  (runtime: Runtime, streams: boolean) =>
  (ask: Ask): Ask =>
    async function (...args) {
      const call = { functionId: this.name, modelId: undefined, tools: {}, runsTools: true, streams };
      const loop = runtime.warnings.guarded("starting a run", () => beginTextLoop(runtime, call));
      if (!loop) return ask.apply(this, args);
      const fail = (error: unknown) => loop.end({ error });
      try {
        const output = await runtime.telemetry.withContext(loop.context, () => ask.apply(this, args));
        const end = () => loop.end(failureIn(output));
        if (streams) Promise.resolve(output._waitUntilFinished?.() ?? output.finishReason).then(end, fail);
        else end();
        return output;
      } catch (error) {
        fail(error);
        throw error;
      }
    };

/** All that an agent may call comes through here: its own tools, toolsets, MCP tools, agents and workflows. */
function meteringTools(runtime: Runtime, convert: ConvertTools): ConvertTools {
  const metered = new WeakSet<Execute>();
  return async function (...args) {
    const tools = await convert.apply(this, args);
    for (const [name, tool] of Object.entries(tools)) {
      const execute = tool?.execute;
      if (!execute) continue;
      // A tool that a processor adds later, or that the client runs, is still held on the wire.
      runtime.scope.run?.feature(WireTools).leaveToHook(name);
      if (metered.has(execute)) continue;
      tool.execute = (input, options) =>
        hookedTool(runtime, { name, args: input, callId: options?.toolCallId, seenBy: "mastra" }, () =>
          execute.call(tool, input, options),
        ).catch((error) => Promise.reject(forModel(error)));
      metered.add(tool.execute);
    }
    return tools;
  };
}

/**
 * Runs a workflow to its end or until it suspends, whether it is started, streamed or resumed. An evented workflow
 * does not come here, so each of its agents is a run.
 */
const asWorkflowRun = (runtime: Runtime, execute: ExecuteWorkflow): ExecuteWorkflow =>
  async function (run) {
    const { scope } = runtime;
    // Mastra makes its agents' loops of workflows too.
    if (scope.run?.isOpen && !scope.tool) return execute.call(this, run);
    const loop = beginLoop(runtime, { agent: run.workflowId, hooked: false });
    try {
      const output = await runtime.telemetry.withContext(loop.context, () => execute.call(this, run));
      loop.end(failureIn(output));
      return output;
    } catch (error) {
      loop.end({ error });
      throw error;
    }
  };

/** Mastra's hooks and spans have to be set up on each agent or app, so its classes are patched instead. */
export function mastra(runtime: Runtime): Hook[] {
  const [generating, streaming] = [asLoop(runtime, false), asLoop(runtime, true)];
  return [
    {
      package: "@mastra/core",
      files: { esm: "dist/agent/index.js", cjs: "dist/agent/index.cjs" },
      className: "Agent",
      reexported: true,
      methods: {
        generate: generating,
        stream: streaming,
        convertTools: (convert: ConvertTools) => meteringTools(runtime, convert),
      },
      methodsIfAny: {
        resumeGenerate: generating,
        resumeStream: streaming,
        generateLegacy: generating,
        streamLegacy: streaming,
      },
    },
    {
      package: "@mastra/core",
      files: { esm: "dist/workflows/index.js", cjs: "dist/workflows/index.cjs" },
      className: "DefaultExecutionEngine",
      reexported: true,
      methods: { execute: (execute: ExecuteWorkflow) => asWorkflowRun(runtime, execute) },
    },
  ];
}
