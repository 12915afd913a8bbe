import { channel } from "node:diagnostics_channel";
import type { Runtime } from "../../run/runtime.ts";
import type { AgentLoop } from "./agent-loop.ts";
import { meterToolsInPlace } from "./ai-sdk-6.ts";
import { beginTextLoop, forModel, runsAny, type Tools } from "./ai-sdk-loop.ts";
import { hookedTool } from "./hooked-tool.ts";
import { asInterrupted, type ModelResult, toolsAreOff } from "./required-tool.ts";

/** A message on the SDK's tracing channel. */
interface Traced {
  type: string;
  error?: unknown;
  event: {
    callId: string;
    modelId?: string;
    functionId?: string;
    tools?: Tools;
    /** When false, the SDK hides the tools and their arguments. */
    recordInputs?: boolean;
  };
}

interface ToolEvent {
  callId: string;
  toolCall: { toolName: string; toolCallId: string; input: unknown };
  toolOutput?: { output?: unknown };
}

const keyOf = ({ callId, toolCall }: ToolEvent) => `${callId} ${toolCall.toolCallId}`;
const isLoop = ({ type }: Traced) => type === "generateText" || type === "streamText";

/** Version 7 has a channel and a global list for integrations, so this works in a bundle too. */
export function hookAiSdk(runtime: Runtime): void {
  /** The `generateText` and `streamText` calls under way, by their ids. */
  const loops = new Map<string, { loop: AgentLoop; runsTools: boolean; requiresTool?: boolean }>();
  /** For each tool call that has run, what waits for its output. The SDK tells that only afterwards. */
  const outputs = new Map<string, (output: unknown) => void>();

  function begin(traced: Traced) {
    if (!isLoop(traced)) return undefined;
    const { callId, functionId, modelId, tools = {}, recordInputs } = traced.event;
    const runsTools = recordInputs === false || runsAny(tools);
    const call = { functionId, modelId, tools, runsTools, streams: traced.type === "streamText" };
    const loop = beginTextLoop(runtime, call, () => loops.delete(callId));
    if (loop) loops.set(callId, { loop, runsTools });
    return loop?.context;
  }

  function end(traced: Traced): void {
    if (!isLoop(traced)) return;
    loops.get(traced.event.callId)?.loop.end("error" in traced ? { error: traced.error } : undefined);
  }

  const integration = {
    onStart: (event: { callId?: string; tools?: Tools }) => meterToolsInPlace(runtime, event),

    onStepStart({ callId, toolChoice }: { callId: string; toolChoice?: unknown }): void {
      const call = loops.get(callId);
      if (call) call.requiresTool = toolChoice === "required";
    },

    /** A call that names its own integrations reaches neither this nor `executeTool`, and so is not `hooked`. */
    executeLanguageModelCall(event: {
      callId: string;
      execute(): Promise<ModelResult>;
    }): Promise<ModelResult> {
      const call = loops.get(event.callId);
      if (!call?.runsTools) return event.execute();
      const result = runtime.inScope({ hooked: true }, event.execute);
      return call.requiresTool
        ? result.then((given) => (toolsAreOff(call.loop.run) ? asInterrupted(given) : given))
        : result;
    },

    executeTool(event: ToolEvent & { execute(): PromiseLike<void> }): Promise<void> {
      const { toolName: name, toolCallId: callId, input } = event.toolCall;
      return new Promise((resolve, reject) => {
        let cutOff = false;
        // What the SDK hides must not make different calls look like one repeated call.
        const tool = { name, callId, args: input ?? callId, seenBy: "ai" };
        const outputOf = async () => {
          await event.execute();
          if (cutOff) return undefined;
          resolve();
          return (await new Promise((tell) => outputs.set(keyOf(event), tell))) ?? callId;
        };
        hookedTool(runtime, tool, outputOf).catch((error) => {
          cutOff = true;
          reject(forModel(error));
        });
      });
    },

    onToolExecutionEnd(event: ToolEvent): void {
      outputs.get(keyOf(event))?.(event.toolOutput?.output);
      outputs.delete(keyOf(event));
    },
  };

  runtime.telemetry.bindContext(channel("tracing:ai:telemetry:start"), (traced: Traced) =>
    runtime.warnings.guarded("starting a run", () => begin(traced)),
  );
  channel("tracing:ai:telemetry:asyncEnd").subscribe((traced) => end(traced as Traced));
  const global = globalThis as { AI_SDK_TELEMETRY_INTEGRATIONS?: object[] };
  global.AI_SDK_TELEMETRY_INTEGRATIONS ??= [];
  global.AI_SDK_TELEMETRY_INTEGRATIONS.push(integration);
}
