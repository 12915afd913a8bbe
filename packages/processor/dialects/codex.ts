import type { Attributes } from "./attributes.ts";
import type { Dialect } from "./dialect.ts";
import { FIELD } from "./fields.ts";

export const CODEX = 7;

const turn = (name: string): string => `codex.turn.token_usage.${name}`;

/**
 * OpenAI's Codex. It has a `handle_responses` span for each event of a reply, and the last one has the usage.
 * The model is named on the spans above that.
 */
export const codex: Dialect = {
  id: CODEX,
  roles: {},
  fields: {
    inputTokens: [turn("input_tokens")],
    outputTokens: [turn("output_tokens")],
    cacheReadTokens: [turn("cached_input_tokens")],
    cacheWriteTokens: [turn("cache_write_input_tokens")],
    reasoningTokens: ["codex.usage.reasoning_output_tokens", turn("reasoning_output_tokens")],
    totalTokens: ["codex.usage.total_tokens", turn("total_tokens")],
    codexReply: ["codex.usage.total_tokens"],
    codexTurn: [turn("total_tokens")],
    bareModel: ["model"],
    bareToolName: ["tool_name"],
    bareCallId: ["call_id"],
    bareAborted: ["aborted"],
  },
  complete(span, name) {
    if (span.role) return;
    if (name === "session_task.turn" || span.has(FIELD.codexTurn)) {
      span.declare("agent", CODEX);
      span.putText(FIELD.agentName, "codex");
    } else if (span.has(FIELD.codexReply) || (name === "handle_responses" && span.has(FIELD.outputTokens))) {
      span.declare("model", CODEX);
    } else if (isToolCall(span)) {
      span.declare("tool", CODEX);
      span.fillFrom(FIELD.toolName, FIELD.bareToolName);
      span.fillFrom(FIELD.toolCallId, FIELD.bareCallId);
    }
  },
};

/** Several spans name a tool call. The one that runs it is named after the tool, and says if it was aborted. */
const isToolCall = (span: Attributes): boolean =>
  span.has(FIELD.bareAborted) && span.has(FIELD.bareToolName) && span.has(FIELD.bareCallId);
