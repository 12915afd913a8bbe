import type { ModelTraits } from "../../../core/index.ts";
import type { ToolResult } from "../contract/wire-format.ts";
import { type Patch, patched } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";
import { FINAL_WORDS } from "../request/tool-edits.ts";

// The messages and tools of Chat Completions, which other APIs have copied.

export const chatToolName = (tool: Json): string | undefined =>
  (tool.get("function") ?? tool.get("custom"))?.text("name");

export function chatToolResults(turn: Json): ToolResult[] {
  const role = turn.text("role");
  if (role !== "tool" && role !== "function") return [];
  const name = turn.text("name") ?? turn.text("tool_name") ?? "";
  return [{ id: turn.text("tool_call_id") ?? "", name, result: turn.get("content")?.value, failed: false }];
}

/** The words are a turn of their own where the model takes one, and else the end of the last turn. */
export function chatFinalWords(messages: Json[], model: ModelTraits): Patch | undefined {
  const last = messages.at(-1);
  const role = last?.text("role");
  // The caller has begun the reply.
  if (!last || role === "assistant") return undefined;
  // The chat templates of many open models reject two turns of the user's in a row.
  const takesAnother = role === "user" ? model.openAi || model.claude || model.gemini : !model.mistral;
  if (takesAnother) return { messages: [...messages, { role: "user", content: FINAL_WORDS }] };
  const content = last.get("content")?.isArray
    ? [...last.list("content"), { type: "text", text: FINAL_WORDS }]
    : `${last.text("content") ?? ""}\n\n${FINAL_WORDS}`;
  return { messages: [...messages.slice(0, -1), patched(last, { content })] };
}
