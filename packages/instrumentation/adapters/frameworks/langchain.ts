import { budgetErrorIn } from "../../run/budget-error.ts";
import type { Runtime } from "../../run/runtime.ts";
import type { Hook } from "../loading/hook.ts";
import { hookedTool, REFUSED } from "./hooked-tool.ts";

interface ToolCall {
  type?: string;
  id?: string;
  args?: unknown;
}

/** A `ToolMessage` if the call has an id, else whatever the tool returned. */
type Output = { tool_call_id?: string; content?: unknown; status?: string } | undefined;
type Call = (
  this: { name: string },
  input: unknown,
  config?: { toolCall?: ToolCall },
  ...rest: unknown[]
) => Promise<Output>;

const meterTool = (runtime: Runtime, call: Call): Call =>
  async function (input, config, ...rest) {
    const asked = (input as ToolCall | undefined)?.type === "tool_call" ? (input as ToolCall) : undefined;
    const callId = asked?.id ?? config?.toolCall?.id;
    let output: Output;
    let interrupt: unknown;
    const failed = () => output?.tool_call_id !== undefined && output.status === "error";
    try {
      await hookedTool(
        runtime,
        { name: this.name, args: asked ? asked.args : input, callId, seenBy: "langchain", failed },
        async () => {
          output = await call.call(this, input, config, ...rest).catch((error) => {
            // An interrupt or a parent's `Command` is thrown, but is no failure.
            if (!error?.is_bubble_up) throw error;
            interrupt = error;
            return undefined;
          });
          // A message has its call's id, which would make equal results look different.
          return output?.tool_call_id === undefined ? output : output.content;
        },
      );
      if (interrupt) throw interrupt;
      return output;
    } catch (error) {
      if (callId === undefined || !budgetErrorIn(error)) throw error;
      // Middleware and hand-built tool nodes let an error end the graph, so the model is told instead.
      const refusing = Object.assign(Object.create(this), {
        _call: async () => REFUSED,
        responseFormat: "content",
      });
      return Object.assign((await call.call(refusing, input, config, ...rest)) ?? {}, { status: "error" });
    }
  };

export const langChain = (runtime: Runtime): Hook => ({
  package: "@langchain/core",
  files: { esm: "dist/tools/index.js", cjs: "dist/tools/index.cjs" },
  className: "StructuredTool",
  methods: { call: (call: Call) => meterTool(runtime, call) },
});
