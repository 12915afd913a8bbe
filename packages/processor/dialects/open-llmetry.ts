import type { Dialect } from "./dialect.ts";

/** Traceloop's OpenLLMetry, where it departs from the GenAI conventions. */
export const openLlmetry: Dialect = {
  id: 4,
  roles: {
    "llm.request.type": { chat: "model", completion: "model", embedding: "embedding", rerank: "embedding" },
    "traceloop.span.kind": { workflow: "agent", agent: "agent", task: "chain", tool: "tool" },
  },
  fields: {
    user: ["traceloop.association.properties.user_id"],
    node: ["traceloop.association.properties.langgraph_node"],
    agentName: ["traceloop.entity.name", "traceloop.workflow.name"],
    toolName: ["traceloop.entity.name"],
    requestModel: ["llm.request.model", "traceloop.association.properties.ls_model_name"],
    responseModel: ["llm.response.model"],
    provider: ["llm.vendor"],
    args: ["traceloop.entity.input"],
    result: ["traceloop.entity.output"],
    inputTokens: ["llm.usage.prompt_tokens"],
    outputTokens: ["llm.usage.completion_tokens"],
    cacheReadTokens: ["llm.usage.cache_read_input_tokens"],
    cacheWriteTokens: ["llm.usage.cache_creation_input_tokens"],
    reasoningTokens: ["llm.usage.reasoning_tokens"],
    totalTokens: ["llm.usage.total_tokens"],
  },
};
