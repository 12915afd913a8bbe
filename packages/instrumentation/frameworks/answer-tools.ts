import type { Context } from "@opentelemetry/api";
import type { Edits, ModelRequest, WireCall } from "../formats/index.ts";
import { scopeOf } from "../runs/scope.ts";

/** How each format says that the reply must call some tool. Quotes in a prompt are escaped, and do not match. */
export const REQUIRES_TOOL =
  /"tool_?choice":\s*("required"|\{\s*("any"|"type":\s*"(any|required)"))|"mode":\s*"ANY"/i;

/**
 * An agent that must call a tool, and has some that the framework does not run, answers by calling one of
 * those. So its last call loses only the others.
 */
export function keepAnswerTools(
  edits: Edits,
  request: ModelRequest,
  wire: WireCall,
  context: Context,
): Edits {
  if (!edits.toolsOff) return edits;
  const { hooked, runTools = [] } = scopeOf(context);
  const dropTools = hooked ? request.tools.filter((name) => runTools.includes(name)) : [];
  if (dropTools.length === 0 || dropTools.length === request.tools.length) return edits;
  return REQUIRES_TOOL.test(wire.body) ? { ...edits, toolsOff: false, dropTools, keepCache: false } : edits;
}
