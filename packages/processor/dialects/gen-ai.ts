import { GEN_AI } from "../../core/index.ts";
import type { Dialect } from "./dialect.ts";

const usage = (...names: string[]): string[] => names.map((name) => `gen_ai.usage.${name}`);

const ADK_THOUGHTS = "gen_ai.usage.experimental.reasoning_tokens";

/** The GenAI conventions, old and new, with the spellings that frameworks used before there was one. */
export const genAi: Dialect = {
  id: 2,
  roles: {
    [GEN_AI.operation]: {
      chat: "model",
      text_completion: "model",
      generate_content: "model",
      embeddings: "embedding",
      call_llm: "model",
      execute_tool: "tool",
      retrieval: "retriever",
      invoke_agent: "agent",
      invoke_workflow: "agent",
      create_agent: "plain",
      agent_step: "chain",
      execute_event_loop_cycle: "chain",
    },
  },
  fields: {
    agentName: [GEN_AI.agentName, "gen_ai.workflow.name"],
    toolName: [GEN_AI.toolName],
    requestModel: [GEN_AI.requestModel],
    responseModel: [GEN_AI.responseModel],
    provider: [GEN_AI.provider, "gen_ai.system"],
    serviceTier: ["openai.response.service_tier", "gen_ai.openai.response.service_tier"],
    responseId: [GEN_AI.responseId],
    toolCallId: [GEN_AI.toolCallId],
    args: [
      "gen_ai.tool.call.arguments",
      "gen_ai.tool.args",
      "gen_ai.tool.input",
      "gcp.vertex.agent.tool_call_args",
      "tool_arguments",
    ],
    result: [
      "gen_ai.tool.call.result",
      "gen_ai.tool.output",
      "gen_ai.output",
      "gcp.vertex.agent.tool_response",
      "tool_response",
    ],
    messages: ["gen_ai.input.messages", "gen_ai.prompt"],
    reply: ["gen_ai.output.messages", "gen_ai.completion"],
    inputTokens: [GEN_AI.inputTokens, ...usage("prompt_tokens"), "gen_ai.response.prompt_tokens"],
    outputTokens: [GEN_AI.outputTokens, ...usage("completion_tokens"), "gen_ai.response.completion_tokens"],
    cacheReadTokens: [
      GEN_AI.cacheReadTokens,
      ...usage("cache_read_input_tokens", "cache_read_tokens", "cached_tokens", "cached_input_tokens"),
      ...usage("input_tokens.cached", "input_tokens.cache_read", "input_cached_tokens"),
      ...usage(
        "details.cache_read_tokens",
        "details.cache_read_input_tokens",
        "details.cached_content_tokens",
      ),
    ],
    cacheWriteTokens: [
      GEN_AI.cacheWriteTokens,
      ...usage("cache_creation.input_tokens", "cache_creation_input_tokens", "cache_creation_tokens"),
      ...usage("cache_write_input_tokens", "cache_write_tokens", "input_tokens.cache_write"),
      ...usage("details.cache_write_tokens", "details.cache_creation_input_tokens"),
    ],
    reasoningTokens: [
      GEN_AI.reasoningTokens,
      ...usage("reasoning_tokens", "output_tokens.reasoning"),
      ...usage("details.reasoning_tokens", "details.thoughts_tokens"),
      ADK_THOUGHTS,
    ],
    partsIncluded: [
      GEN_AI.cacheReadTokens,
      GEN_AI.cacheWriteTokens,
      GEN_AI.reasoningTokens,
      ...usage(
        "cache_creation.input_tokens",
        "input_tokens.cached",
        "input_tokens.cache_write",
        "output_tokens.reasoning",
      ),
    ],
    reasoningApart: [ADK_THOUGHTS],
    totalTokens: usage("total_tokens"),
    reportedUsd: [...usage("cost"), "operation.cost"],
  },
};
