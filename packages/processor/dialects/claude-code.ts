import type { Dialect } from "./dialect.ts";
import { type DeclaredRole, FIELD } from "./fields.ts";

const ID = 6;
const PREFIX = "claude_code.";

const ROLES = new Map<string, DeclaredRole>([
  [`${PREFIX}interaction`, "agent"],
  [`${PREFIX}llm_request`, "model"],
  [`${PREFIX}tool`, "tool"],
  [`${PREFIX}tool.execution`, "execution"],
]);

/** Claude Code and the Claude Agent SDK. Later versions write the GenAI conventions beside these names. */
export const claudeCode: Dialect = {
  id: ID,
  roles: {},
  fields: {
    bareModel: ["model"],
    bareToolName: ["tool_name"],
    bareCallId: ["tool_use_id"],
    bareInputTokens: ["input_tokens"],
    bareOutputTokens: ["output_tokens"],
    bareCacheReadTokens: ["cache_read_tokens"],
    bareCacheWriteTokens: ["cache_creation_tokens"],
    bareCacheLifetime: ["cache_ttl"],
    bareSpeed: ["speed"],
    bareAttempt: ["attempt"],
    bareSuccess: ["success"],
    bareUsd: ["cost_usd"],
  },
  complete(span, name) {
    const role = name.startsWith(PREFIX) && ROLES.get(name);
    if (!role) return;
    span.declare(role, ID);
    span.fillFrom(FIELD.toolName, FIELD.bareToolName);
    span.fillFrom(FIELD.toolCallId, FIELD.bareCallId);
    if (span.has(FIELD.bareSuccess) && span.number(FIELD.bareSuccess) === 0)
      span.putText(FIELD.errorType, "failed");
    if (role !== "model") return;
    span.fillFrom(FIELD.requestModel, FIELD.bareModel);
    // These are Anthropic's own counts, whose input leaves the cache out.
    span.fillFrom(FIELD.inputTokens, FIELD.bareInputTokens);
    span.fillFrom(FIELD.uncachedTokens, FIELD.bareInputTokens);
    span.fillFrom(FIELD.outputTokens, FIELD.bareOutputTokens);
    span.fillFrom(FIELD.cacheReadTokens, FIELD.bareCacheReadTokens);
    span.fillFrom(FIELD.cacheWriteTokens, FIELD.bareCacheWriteTokens);
    span.fillFrom(FIELD.attempt, FIELD.bareAttempt);
    span.fillFrom(FIELD.reportedUsd, FIELD.bareUsd);
    if (span.text(FIELD.bareCacheLifetime) === "1h")
      span.fillFrom(FIELD.hourCacheWriteTokens, FIELD.cacheWriteTokens);
    if (span.text(FIELD.bareSpeed) === "fast") span.putText(FIELD.serviceTier, "fast");
  },
};
