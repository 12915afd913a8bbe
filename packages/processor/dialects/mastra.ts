import { ATTR } from "../../core/index.ts";
import type { Dialect } from "./dialect.ts";

/** Mastra, where it departs from the GenAI conventions. Before 1.0 it had its own names for operations. */
export const mastra: Dialect = {
  id: 9,
  roles: {
    "mastra.span.type": {
      agent_run: "agent",
      workflow_run: "agent",
      tool_call: "tool",
      mcp_tool_call: "tool",
    },
  },
  fields: {
    hourCacheWriteTokens: ["gen_ai.usage.cache_creation.1h_input_tokens"],
    inputAudioTokens: ["gen_ai.usage.audio_input_tokens"],
    outputAudioTokens: ["gen_ai.usage.audio_output_tokens"],
    user: ["mastra.metadata.userId"],
    taskClass: [`mastra.metadata.${ATTR.taskClass}`],
    taskId: [`mastra.metadata.${ATTR.taskId}`],
    tenant: [`mastra.metadata.${ATTR.tenant}`],
  },
};
