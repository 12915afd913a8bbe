import type { Dialect } from "./dialect.ts";

/** Arize's OpenInference. */
export const openInference: Dialect = {
  id: 3,
  roles: {
    "openinference.span.kind": {
      LLM: "model",
      EMBEDDING: "embedding",
      TOOL: "tool",
      RETRIEVER: "retriever",
      AGENT: "agent",
      CHAIN: "chain",
    },
  },
  fields: {
    agentName: ["agent.name"],
    toolName: ["tool.name"],
    responseModel: ["llm.model_name", "embedding.model_name"],
    parameters: ["llm.invocation_parameters"],
    provider: ["llm.provider", "llm.system"],
    toolCallId: ["tool_call.id"],
    args: ["input.value"],
    result: ["output.value"],
    inputTokens: ["llm.token_count.prompt"],
    outputTokens: ["llm.token_count.completion"],
    cacheReadTokens: ["llm.token_count.prompt_details.cache_read"],
    cacheWriteTokens: ["llm.token_count.prompt_details.cache_write"],
    reasoningTokens: ["llm.token_count.completion_details.reasoning"],
    partsIncluded: [
      "llm.token_count.prompt_details.cache_read",
      "llm.token_count.prompt_details.cache_write",
    ],
    totalTokens: ["llm.token_count.total"],
    inputAudioTokens: ["llm.token_count.prompt_details.audio"],
    outputAudioTokens: ["llm.token_count.completion_details.audio"],
    reportedUsd: ["llm.cost.total"],
  },
};
