import type { Interceptor } from "../../gate/call.ts";
import type { Runtime } from "../../run/runtime.ts";

/** How each format says that the reply must call some tool. Quotes in a prompt are escaped, and do not match. */
export const REQUIRES_TOOL =
  /"tool_?choice":\s*("required"|\{\s*("any"|"type":\s*"(any|required)"))|"mode":\s*"ANY"/i;

/**
 * An agent that must call a tool, and has some that the framework does not run, answers by calling one of
 * those. So its last call loses only the others.
 */
export const keepAnswerTools =
  (runtime: Runtime): Interceptor =>
  (next) =>
  async (call) => {
    if (call.request.tools.length === 0 || !REQUIRES_TOOL.test(call.body)) return next(call);
    const admitted = await next({ ...call, insists: true });
    if (admitted.type === "answer" || !admitted.edits.toolsOff) return admitted;
    const { hooked, runTools = [] } = runtime.scope;
    const { tools } = call.request;
    const dropTools = hooked ? tools.filter((name) => runTools.includes(name)) : [];
    if (dropTools.length > 0 && dropTools.length < tools.length)
      Object.assign(admitted.edits, { final: false, toolsOff: false, dropTools, keepCache: false });
    return admitted;
  };
