import { split } from "../answer.mjs";
import { rejectIf } from "../rejection.mjs";
import { chat, toolCall } from "./chat.mjs";
import { namedEvent } from "./wire.mjs";

const error = (_status, message) => ({ message });

/** Cohere bills less than it counts: its own preamble is free. */
const PREAMBLE_TOKENS = 500;

function usage({ tokens }) {
  const billed = { input_tokens: tokens.input, output_tokens: tokens.output + tokens.reasoning };
  return { billed_units: billed, tokens: { ...billed, input_tokens: tokens.input + PREAMBLE_TOKENS } };
}

const finishReason = ({ cut, toolCalls }) =>
  cut ? "MAX_TOKENS" : toolCalls.length > 0 ? "TOOL_CALL" : "COMPLETE";

/** Cohere's chat, version 2. */
export const cohere = {
  name: "cohere",
  path: /\/v2\/chat$/,
  streamType: "text/event-stream",
  caching: "none",
  error,

  read: (body) => ({ ...chat.read(body), toolsOff: body.tool_choice === "NONE" }),

  check({ body }) {
    rejectIf(body.tool_choice && !["NONE", "REQUIRED"].includes(body.tool_choice), "invalid tool_choice");
    for (const key of ["stream_options", "max_completion_tokens", "parallel_tool_calls"]) {
      rejectIf(key in body, `unknown field: parameter '${key}' is not a valid field`);
    }
  },

  reply(_request, answer) {
    const content = answer.text ? [{ type: "text", text: answer.text }] : undefined;
    const calls = answer.toolCalls.length > 0 ? answer.toolCalls.map(toolCall) : undefined;
    const message = { role: "assistant", content, tool_calls: calls };
    return { id: answer.id, message, finish_reason: finishReason(answer), usage: usage(answer) };
  },

  *events(_request, answer) {
    const send = (type, index, message) => namedEvent(type, { index, delta: message && { message } });
    yield namedEvent("message-start", {
      id: answer.id,
      delta: { message: { role: "assistant", content: [], tool_calls: [] } },
    });
    if (answer.text) {
      yield send("content-start", 0, { content: { type: "text", text: "" } });
      for (const text of answer.pieces) yield send("content-delta", 0, { content: { text } });
      yield send("content-end", 0);
    }
    for (const [index, call] of answer.toolCalls.entries()) {
      yield send("tool-call-start", index, { tool_calls: toolCall({ ...call, arguments: "" }) });
      for (const piece of split(call.arguments, 2)) {
        yield send("tool-call-delta", index, { tool_calls: { function: { arguments: piece } } });
      }
      yield send("tool-call-end", index);
    }
    yield namedEvent("message-end", { delta: { finish_reason: finishReason(answer), usage: usage(answer) } });
    yield "data: [DONE]\n\n";
  },
};

/** Cohere's embed. Every text gets the same short vector. */
export const cohereEmbed = {
  name: "embeddings",
  path: /\/v2\/embed$/,
  caching: "none",
  error,
  read: ({ model, texts = [] }) => ({
    model,
    choices: 0,
    messages: texts.map((text) => ({ role: "user", text })),
  }),
  reply: ({ messages }, { id, tokens }) => ({
    id,
    embeddings: { float: messages.map(() => [0.25, 0.25]) },
    meta: { billed_units: { input_tokens: tokens.input } },
  }),
};
