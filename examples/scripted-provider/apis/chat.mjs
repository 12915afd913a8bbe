import { split } from "../answer.mjs";
import { checkEffort, checkMembers, rejectIf } from "../rejection.mjs";
import { event, now, openAiError, pictureTokens, servedAt, textOf } from "./wire.mjs";

/** OpenAI Chat Completions, also under Azure's and gateways' paths. */
export const chat = {
  name: "chat",
  path: /\/chat\/completions$/,
  streamType: "text/event-stream",
  caching: "automatic",
  error: openAiError,

  failed() {
    const reply = { error: { message: "The provider is overloaded.", code: 503 } };
    return { reply, events: [event(reply)] };
  },

  read(body) {
    const toolDefinitions = body.tools ?? [];
    const tools = toolDefinitions.map((tool) => tool[tool.type].name);
    return {
      model: body.model,
      messages: (body.messages ?? []).map((message) => ({
        role: message.role === "developer" ? "system" : message.role,
        text: textOf(message.content),
        toolCalls: message.tool_calls?.map((call) => ({ id: call.id, ...call.function })),
        toolCallId: message.tool_call_id,
        pictureTokens: pictureTokens(message.content),
      })),
      tools,
      toolDefinitions,
      toolsOff: body.tool_choice === "none",
      oneToolOnly: body.parallel_tool_calls === false,
      forcedTool: body.tool_choice === "required" ? tools[0] : body.tool_choice?.function?.name,
      cap: body.max_completion_tokens ?? body.max_tokens ?? undefined,
      choices: body.n ?? 1,
      stream: body.stream === true,
    };
  },

  checkStrayCall: () => rejectIf(true, "Tool choice is none, but model called a tool."),

  check({ body, messages, tools, forcedTool, stream }, model) {
    checkEffort(body.reasoning_effort, model);
    if (model.strict) {
      checkMembers(body, { max_completion_tokens: 422, stream_options: 422 });
      const afterTool = messages.some(({ role }, at) => role === "user" && messages[at - 1]?.role === "tool");
      rejectIf(afterTool, "Unexpected role 'user' after role 'tool'.");
    }
    const has = (key) => body[key] !== undefined && body[key] !== null;
    rejectIf(
      has("max_tokens") && model.reasons,
      "This model takes 'max_completion_tokens', not 'max_tokens'.",
    );
    rejectIf(
      has("max_tokens") && has("max_completion_tokens"),
      "'max_tokens' and 'max_completion_tokens' cannot both be set.",
    );
    rejectIf(has("tools") && tools.length === 0, "'tools' must not be an empty array.");
    for (const key of ["tool_choice", "parallel_tool_calls"]) {
      rejectIf(has(key) && tools.length === 0, `'${key}' is only allowed when 'tools' are specified.`);
    }
    rejectIf(forcedTool && !tools.includes(forcedTool), `'tool_choice' names no tool: '${forcedTool}'.`);
    rejectIf(has("stream_options") && !stream, "'stream_options' is only allowed when 'stream' is true.");
    rejectIf(body.logprobs && model.reasons, "This model does not support 'logprobs'.");
  },

  reply(request, answer) {
    const message = {
      role: "assistant",
      content: answer.toolCalls.length > 0 ? answer.text || null : answer.text,
      refusal: null,
      tool_calls: answer.toolCalls.length > 0 ? answer.toolCalls.map(toolCall) : undefined,
    };
    const choices = Array.from({ length: request.choices }, (_, index) => ({
      index,
      message,
      logprobs: logprobs(request, answer, answer.pieces),
      finish_reason: finishReason(answer),
    }));
    return { ...envelope(request, answer, "chat.completion"), choices, usage: usage(answer) };
  },

  *events(request, answer) {
    const withUsage = request.body.stream_options?.include_usage === true;
    const base = envelope(request, answer, "chat.completion.chunk");
    for (let index = 0; index < request.choices; index++) {
      const chunk = (delta, fields) => {
        const choice = { index, delta, logprobs: null, finish_reason: null, ...fields };
        const unasked = answer.countsUnasked && choice.finish_reason ? usage(answer) : undefined;
        return event({ ...base, choices: [choice], usage: withUsage ? null : unasked });
      };
      yield chunk({ role: "assistant", content: "", refusal: null });
      for (const content of answer.pieces) {
        yield chunk({ content }, { logprobs: logprobs(request, answer, [content]) });
      }
      for (const [index, call] of answer.toolCalls.entries()) {
        yield chunk({ tool_calls: [{ index, ...toolCall({ ...call, arguments: "" }) }] });
        for (const piece of split(call.arguments, 2)) {
          yield chunk({ tool_calls: [{ index, function: { arguments: piece } }] });
        }
      }
      yield chunk({}, { finish_reason: finishReason(answer) });
    }
    if (withUsage) yield event({ ...base, choices: [], usage: usage(answer) });
    yield "data: [DONE]\n\n";
  },
};

function envelope({ model }, { id, tier }, object) {
  return { id: `chatcmpl-${id}`, object, created: now(), model, service_tier: servedAt(tier) };
}

export const toolCall = ({ id, ...call }) => ({ id, type: "function", function: call });

function finishReason({ cut, toolCalls }) {
  if (cut) return "length";
  return toolCalls.length > 0 ? "tool_calls" : "stop";
}

function logprobs({ body }, { logprob }, pieces) {
  if (!body.logprobs) return null;
  return {
    content: pieces.map((token) => ({ token, logprob, bytes: null, top_logprobs: [] })),
    refusal: null,
  };
}

function usage({ tokens: { input, cacheRead, output, reasoning } }) {
  return {
    prompt_tokens: input + cacheRead,
    completion_tokens: output + reasoning,
    total_tokens: input + cacheRead + output + reasoning,
    prompt_tokens_details: { cached_tokens: cacheRead, audio_tokens: 0 },
    completion_tokens_details: { reasoning_tokens: reasoning, audio_tokens: 0 },
  };
}
