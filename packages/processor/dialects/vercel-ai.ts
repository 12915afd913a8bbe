import { ATTR } from "../../core/index.ts";
import type { Dialect } from "./dialect.ts";
import { FIELD } from "./fields.ts";
import { readProviderMetadata } from "./provider-metadata.ts";

export const VERCEL_AI = 1;

/** The AI SDK puts the caller's own attributes under this prefix. */
const metadata = (key: string): string => `ai.telemetry.metadata.${key}`;

/** The Vercel AI SDK's `ai.*` spans. */
export const vercelAi: Dialect = {
  id: VERCEL_AI,
  roles: {
    "ai.operationId": {
      "ai.generateText": "wrapper",
      "ai.streamText": "wrapper",
      "ai.generateObject": "wrapper",
      "ai.streamObject": "wrapper",
      "ai.embed": "wrapper",
      "ai.embedMany": "wrapper",
      "ai.generateText.doGenerate": "model",
      "ai.streamText.doStream": "model",
      "ai.generateObject.doGenerate": "model",
      "ai.streamObject.doStream": "model",
      "ai.embed.doEmbed": "embedding",
      "ai.embedMany.doEmbed": "embedding",
      "ai.toolCall": "tool",
    },
  },
  fields: {
    taskClass: [metadata(ATTR.taskClass)],
    taskId: [metadata(ATTR.taskId)],
    tenant: [metadata(ATTR.tenant)],
    user: [metadata(ATTR.user), metadata("userId")],
    agentName: ["ai.telemetry.functionId"],
    toolName: ["ai.toolCall.name"],
    requestModel: ["ai.model.id"],
    responseModel: ["ai.response.model"],
    provider: ["ai.model.provider"],
    responseId: ["ai.response.id"],
    toolCallId: ["ai.toolCall.id"],
    args: ["ai.toolCall.args", "ai.toolCall.input"],
    result: ["ai.toolCall.result", "ai.toolCall.output"],
    inputTokens: ["ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"],
    outputTokens: ["ai.usage.outputTokens", "ai.usage.completionTokens"],
    cacheReadTokens: ["ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"],
    cacheWriteTokens: ["ai.usage.inputTokenDetails.cacheWriteTokens"],
    reasoningTokens: ["ai.usage.outputTokenDetails.reasoningTokens", "ai.usage.reasoningTokens"],
    totalTokens: ["ai.usage.totalTokens"],
    partsIncluded: ["noCacheTokens", "cacheReadTokens", "cacheWriteTokens"].map(
      (name) => `ai.usage.inputTokenDetails.${name}`,
    ),
    reply: ["ai.response.text"],
    replyToolCalls: ["ai.response.toolCalls"],
    prompt: ["ai.prompt.messages"],
    providerMetadata: ["ai.response.providerMetadata"],
  },
  complete(span) {
    if (span.role !== "model" || !span.has(FIELD.inputTokens)) return;
    if (span.dialect === VERCEL_AI || span.has(FIELD.providerMetadata)) readProviderMetadata(span);
  },
};
