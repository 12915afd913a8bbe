import { rejectIf, rejectOthers } from "../rejection.mjs";
import { event, messagesOf } from "./wire.mjs";

const statusNames = {
  400: "INVALID_ARGUMENT",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  503: "UNAVAILABLE",
};

/** Gemini's generateContent and streamGenerateContent, also under Vertex's paths. */
export const gemini = {
  name: "gemini",
  path: /\/models\/[^/:]+:(generateContent|streamGenerateContent)/,
  streamType: "text/event-stream",
  caching: "automatic",
  error: (code, message) => ({ error: { code, message, status: statusNames[code] ?? "INTERNAL" } }),

  counting: {
    path: /\/models\/[^/:]+:countTokens$/,
    read(body, path) {
      const onVertex = path.includes("/publishers/");
      rejectOthers(body, [
        "contents",
        ...(onVertex ? ["systemInstruction", "tools", "generationConfig"] : ["generateContentRequest"]),
      ]);
      const whole = body.generateContentRequest;
      rejectIf(
        whole && !whole.model?.startsWith("models/"),
        "generateContentRequest.model is not specified.",
      );
      return whole ?? body;
    },
    reply: (tokens) => ({ totalTokens: tokens }),
  },

  failed() {
    const reply = this.error(503, "The model is overloaded.");
    return { reply, events: [event(reply)] };
  },

  read(body, path) {
    const [, model, method] = /\/models\/([^/:]+):(\w+)/.exec(path);
    const turns = [{ parts: [], ...body.systemInstruction, role: "system" }, ...(body.contents ?? [])];
    const toolDefinitions = (body.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []);
    const tools = toolDefinitions.map((tool) => tool.name);
    const { mode, allowedFunctionNames = tools } = body.toolConfig?.functionCallingConfig ?? {};
    return {
      model,
      messages: turns.flatMap(({ role = "user", parts }) =>
        messagesOf(role === "model" ? "assistant" : role, parts.map(readPart)),
      ),
      tools,
      toolDefinitions,
      toolsOff: mode === "NONE",
      forcedTool: mode === "ANY" ? allowedFunctionNames[0] : undefined,
      cap: body.generationConfig?.maxOutputTokens,
      choices: body.generationConfig?.candidateCount ?? 1,
      stream: method === "streamGenerateContent",
    };
  },

  check({ body }, model) {
    const { thinkingBudget, thinkingLevel } = body.generationConfig?.thinkingConfig ?? {};
    rejectIf(
      thinkingBudget === 0 && model.alwaysThinks,
      "Budget 0 is invalid. This model only works in thinking mode.",
    );
    rejectIf(
      thinkingLevel && thinkingBudget !== undefined,
      "Set only one of thinking budget and thinking level.",
    );
    const { mode, allowedFunctionNames } = body.toolConfig?.functionCallingConfig ?? {};
    rejectIf(
      allowedFunctionNames?.length > 0 && mode !== "ANY" && mode !== "VALIDATED",
      "Set allowed_function_names only when the function calling mode is ANY or VALIDATED.",
    );
    for (const key of ["max_tokens", "maxOutputTokens", "tool_choice", "stream_options"]) {
      rejectIf(key in body, `Invalid JSON payload received. Unknown name "${key}": Cannot find field.`);
    }
  },

  reply: (request, answer) => closing(request, answer, answer.text),

  *events(request, answer) {
    const { input, cacheRead } = answer.tokens;
    const usageMetadata = { promptTokenCount: input + cacheRead, totalTokenCount: input + cacheRead };
    for (const text of answer.pieces.slice(0, -1)) {
      yield event(
        envelope(request, answer, { content: { role: "model", parts: [{ text }] } }, usageMetadata),
      );
    }
    yield event(closing(request, answer, answer.pieces.at(-1)));
  },
};

/** Gemini's function calls need carry no id, so results are matched to them by name. */
function readPart({ text = "", functionCall: call, functionResponse: result }) {
  if (call)
    return { toolCall: { id: call.name, name: call.name, arguments: JSON.stringify(call.args ?? {}) } };
  return result ? { toolCallId: result.name, text: JSON.stringify(result.response) } : { text };
}

function envelope({ model, choices }, { id }, candidate, usageMetadata) {
  const candidates = Array.from({ length: choices }, (_, index) => ({ ...candidate, index }));
  return { candidates, usageMetadata, modelVersion: model, responseId: id };
}

function closing(request, answer, text) {
  const { input, cacheRead, output, reasoning } = answer.tokens;
  const calls = answer.toolCalls.map(({ name, arguments: args }) => ({
    functionCall: { name, args: JSON.parse(args) },
  }));
  const candidate = {
    content: { role: "model", parts: text ? [{ text }, ...calls] : calls },
    finishReason: answer.cut ? "MAX_TOKENS" : "STOP",
    avgLogprobs: request.body.generationConfig?.responseLogprobs ? answer.logprob : undefined,
  };
  const stray = { finishReason: "UNEXPECTED_TOOL_CALL" };
  return envelope(request, answer, answer.strayCall ? stray : candidate, {
    promptTokenCount: input + cacheRead,
    cachedContentTokenCount: cacheRead || undefined,
    candidatesTokenCount: output || undefined,
    thoughtsTokenCount: reasoning || undefined,
    totalTokenCount: input + cacheRead + output + reasoning,
  });
}
