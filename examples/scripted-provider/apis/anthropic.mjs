import { split } from "../answer.mjs";
import { rejectIf, rejectOthers } from "../rejection.mjs";
import { messagesOf, namedEvent, textOf } from "./wire.mjs";

const MIN_THINKING_BUDGET = 1024;
const COUNTED =
  "model messages system tools tool_choice thinking output_config output_format context_management compaction resumption cache_control speed".split(
    " ",
  );
const errorTypes = { 404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error" };

/** Anthropic Messages. */
export const anthropic = {
  name: "anthropic",
  path: /\/messages$/,
  streamType: "text/event-stream",
  caching: "marked",

  error(status, message) {
    const type = errorTypes[status] ?? (status >= 500 ? "api_error" : "invalid_request_error");
    return { type: "error", error: { type, message } };
  },

  counting: {
    path: /\/messages\/count_tokens$/,
    read(body) {
      rejectOthers(body, COUNTED);
      const hosted = body.tools?.some(({ type }) => /^(web_|code_execution|tool_search)/.test(type));
      rejectIf(hosted, "Server tools are not supported in the count_tokens endpoint.");
      const fetched = /"source":\{[^}]*"type":"(file|url)"/.test(JSON.stringify(body.messages));
      rejectIf(fetched, "File and URL sources are not supported in the token counting endpoint.");
      return body;
    },
    reply: (tokens) => ({ input_tokens: tokens }),
  },

  failed() {
    const reply = this.error(529, "Overloaded");
    return { reply, events: [namedEvent("error", reply)] };
  },

  read(body) {
    const { tools = [], tool_choice: choice } = body;
    const turns = [{ role: "system", content: body.system ?? [] }, ...(body.messages ?? [])];
    const messages = turns.flatMap(({ role, content }) =>
      messagesOf(role, typeof content === "string" ? [{ text: content }] : content.map(readBlock)),
    );
    if (body.cache_control) messages.at(-1).cacheTtl = cacheTtlOf(body);
    return {
      model: body.model,
      messages,
      tools: tools.map((tool) => tool.name),
      toolDefinitions: tools.map(({ cache_control, ...definition }) => definition),
      toolsCacheTtl: tools.map(cacheTtlOf).findLast(Boolean),
      messagesCacheKey: JSON.stringify([choice ?? { type: "auto" }, body.thinking]),
      toolsOff: choice?.type === "none",
      oneToolOnly: choice?.disable_parallel_tool_use === true,
      forcedTool: choice?.type === "any" ? tools[0]?.name : choice?.name,
      cap: body.max_tokens,
      stream: body.stream === true,
    };
  },

  check(request, model) {
    const { body, tools, forcedTool, cap, oneToolOnly } = request;
    const choice = body.tool_choice;
    rejectIf(cap === undefined, "max_tokens: Field required");
    rejectIf(choice && tools.length === 0, "tool_choice may only be specified while providing tools");
    rejectIf(forcedTool && !tools.includes(forcedTool), `tool_choice names no tool: '${forcedTool}'`);
    rejectIf(choice?.type === "none" && oneToolOnly, "tool_choice.none takes no disable_parallel_tool_use");
    for (const key of ["stream_options", "max_completion_tokens", "parallel_tool_calls"]) {
      rejectIf(key in body, `${key}: Extra inputs are not permitted`);
    }
    checkThinking(body.thinking, request);
    rejectIf(
      model.alwaysThinks && body.thinking?.type === "disabled",
      "This model's thinking cannot be disabled",
    );
    const computer = body.tools?.find((tool) => tool.type?.startsWith("computer_"))?.type;
    const taken = model.computerTool ?? "computer_20250124";
    rejectIf(computer && computer !== taken, `This model does not support the tool type '${computer}'`);
  },

  reply(request, answer) {
    return {
      id: `msg_${answer.id}`,
      type: "message",
      role: "assistant",
      model: request.model,
      content: blocksOf(answer).map(({ whole }) => whole),
      stop_reason: stopReason(answer),
      stop_sequence: null,
      usage: usage(answer),
    };
  },

  *events(request, answer) {
    const message = this.reply(request, answer);
    const opening = { ...message.usage, output_tokens: 1, output_tokens_details: null };
    yield namedEvent("message_start", {
      message: { ...message, content: [], stop_reason: null, usage: opening },
    });
    for (const [index, { empty, deltas }] of blocksOf(answer).entries()) {
      yield namedEvent("content_block_start", { index, content_block: empty });
      for (const delta of deltas) yield namedEvent("content_block_delta", { index, delta });
      yield namedEvent("content_block_stop", { index });
    }
    const { cache_creation, service_tier, ...closing } = message.usage;
    const delta = { stop_reason: message.stop_reason, stop_sequence: null };
    yield namedEvent("message_delta", { delta, usage: closing });
    yield namedEvent("message_stop");
  },
};

export function checkThinking(thinking, { cap, forcedTool }) {
  if (thinking?.type !== "enabled") return;
  const budget = thinking.budget_tokens;
  rejectIf(budget < MIN_THINKING_BUDGET, `thinking.budget_tokens must be at least ${MIN_THINKING_BUDGET}`);
  rejectIf(budget >= cap, "max_tokens must be greater than thinking.budget_tokens");
  rejectIf(forcedTool, "Thinking may not be enabled when tool_choice forces tool use");
}

const cacheTtlOf = ({ cache_control: control }) => (control ? (control.ttl ?? "5m") : undefined);

function readBlock(block) {
  const cacheTtl = cacheTtlOf(block);
  if (block.type === "tool_use") {
    return { toolCall: { id: block.id, name: block.name, arguments: JSON.stringify(block.input) }, cacheTtl };
  }
  if (block.type === "tool_result") {
    return { toolCallId: block.tool_use_id, text: textOf(block.content), cacheTtl };
  }
  return { text: block.text ?? "", cacheTtl };
}

/** Each content block whole, and as a stream sends it: empty, then filled by deltas. */
function blocksOf({ tokens, text, pieces, toolCalls }) {
  const blocks = [];
  if (tokens.reasoning > 0) {
    const [thinking, signature] = ["Let me think.", "c2NyaXB0ZWQ="];
    blocks.push({
      whole: { type: "thinking", thinking, signature },
      empty: { type: "thinking", thinking: "", signature: "" },
      deltas: [
        { type: "thinking_delta", thinking },
        { type: "signature_delta", signature },
      ],
    });
  }
  if (text) {
    const deltas = pieces.map((piece) => ({ type: "text_delta", text: piece }));
    blocks.push({ whole: { type: "text", text }, empty: { type: "text", text: "" }, deltas });
  }
  for (const { id, name, arguments: input } of toolCalls) {
    const empty = { type: "tool_use", id, name, input: {} };
    const deltas = split(input, 2).map((piece) => ({ type: "input_json_delta", partial_json: piece }));
    blocks.push({ whole: { ...empty, input: JSON.parse(input) }, empty, deltas });
  }
  return blocks;
}

export function stopReason({ cut, toolCalls }) {
  if (cut) return "max_tokens";
  return toolCalls.length > 0 ? "tool_use" : "end_turn";
}

function usage({ tokens, hourCacheWrite }) {
  return {
    input_tokens: tokens.input,
    cache_creation_input_tokens: tokens.cacheWrite,
    cache_read_input_tokens: tokens.cacheRead,
    cache_creation: {
      ephemeral_5m_input_tokens: tokens.cacheWrite - hourCacheWrite,
      ephemeral_1h_input_tokens: hourCacheWrite,
    },
    output_tokens: tokens.output + tokens.reasoning,
    output_tokens_details: { thinking_tokens: tokens.reasoning },
    service_tier: "standard",
  };
}
