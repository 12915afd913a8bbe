import { split } from "../answer.mjs";
import { checkEffort, rejectIf, rejectOthers } from "../rejection.mjs";
import { namedEvent, now, openAiError, pictureTokens, remember, servedAt, textOf } from "./wire.mjs";

const MIN_CAP = 16;
const COUNTED =
  "model input instructions conversation previous_response_id tools tool_choice parallel_tool_calls reasoning text truncation personality".split(
    " ",
  );

/** The conversation up to and including each stored response, by its id. */
const histories = new Map();
/** Stored output items, which a later request may send by reference. */
const storedItems = new Map();

/** OpenAI Responses. */
export const responses = {
  name: "responses",
  path: /\/responses$/,
  streamType: "text/event-stream",
  caching: "automatic",
  error: openAiError,

  storedPath: /\/responses\/(resp_\w+)(\/cancel)?$/,
  firstStatus: "queued",
  idOf: (answer) => `resp_${answer.id}`,
  unfinished: (response, status) => ({
    ...response,
    status,
    error: null,
    incomplete_details: null,
    output: [],
    usage: null,
  }),

  counting: {
    path: /\/responses\/input_tokens$/,
    read(body) {
      rejectOthers(body, COUNTED);
      return body;
    },
    reply: (tokens) => ({ object: "response.input_tokens", input_tokens: tokens }),
  },

  failed(request, answer) {
    const opening = this.unfinished(this.reply(request, answer), "in_progress");
    const reply = {
      ...opening,
      status: "failed",
      error: { code: "server_error", message: "The model failed." },
    };
    return { reply, events: [namedEvent("response.failed", { sequence_number: 0, response: reply })] };
  },

  read(body, _path, store) {
    const { instructions, input = [], previous_response_id: previous, tool_choice: choice } = body;
    const known = histories.has(previous) || store.has(previous);
    rejectIf(previous && !known, `Previous response with id '${previous}' not found.`);
    const items = typeof input === "string" ? [{ role: "user", content: input }] : input;
    const history = continued(histories.get(previous) ?? [], items.map(resolveReference));
    const toolDefinitions = body.tools ?? [];
    const tools = toolDefinitions.map((tool) => tool.name ?? tool.type);
    return {
      model: body.model,
      history,
      messages: instructions ? [{ role: "system", text: instructions }, ...history] : history,
      tools,
      toolDefinitions,
      toolsOff: choice === "none",
      oneToolOnly: body.parallel_tool_calls === false,
      forcedTool: choice === "required" ? tools[0] : choice?.name,
      cap: body.max_output_tokens ?? undefined,
      stream: body.stream === true,
    };
  },

  check({ body, cap, tools, forcedTool }, model) {
    checkEffort(body.reasoning?.effort, model);
    checkItems(body, model);
    rejectIf(cap < MIN_CAP, `'max_output_tokens' must be at least ${MIN_CAP}, not ${cap}.`);
    for (const key of ["max_tokens", "max_completion_tokens", "messages"]) {
      rejectIf(key in body, `Unknown parameter: '${key}'.`);
    }
    rejectIf(body.stream_options?.include_usage, "Unknown parameter: 'stream_options.include_usage'.");
    rejectIf(body.tool_choice === "required" && tools.length === 0, "Tool choice 'required' needs 'tools'.");
    rejectIf(forcedTool && !tools.includes(forcedTool), `'tool_choice' names no tool: '${forcedTool}'.`);
  },

  reply(request, answer) {
    const id = this.idOf(answer);
    const output = outputOf(request, answer);
    if (request.body.store !== false) {
      remember(histories, id, continued(request.history, output));
      for (const item of output) remember(storedItems, item.id, item);
    }
    const { input, cacheRead, output: visible, reasoning } = answer.tokens;
    return {
      id,
      object: "response",
      created_at: now(),
      status: answer.cut ? "incomplete" : "completed",
      error: null,
      incomplete_details: answer.cut ? { reason: "max_output_tokens" } : null,
      background: request.body.background === true,
      model: request.model,
      output,
      previous_response_id: request.body.previous_response_id ?? null,
      service_tier: servedAt(answer.tier),
      usage: {
        input_tokens: input + cacheRead,
        input_tokens_details: { cached_tokens: cacheRead },
        output_tokens: visible + reasoning,
        output_tokens_details: { reasoning_tokens: reasoning },
        total_tokens: input + cacheRead + visible + reasoning,
      },
    };
  },

  *events(request, answer) {
    const response = this.reply(request, answer);
    let sequence = 0;
    const send = (type, fields) => namedEvent(`response.${type}`, { sequence_number: sequence++, ...fields });
    const opening = this.unfinished(response, "in_progress");
    yield send("created", { response: opening });
    yield send("in_progress", { response: opening });
    for (const [index, item] of response.output.entries()) {
      const place = { item_id: item.id, output_index: index };
      const empty = { message: { content: [] }, function_call: { arguments: "" } }[item.type];
      const started = empty ? { ...item, ...empty, status: "in_progress" } : item;
      yield send("output_item.added", { output_index: index, item: started });
      if (item.type === "message") {
        const [part] = item.content;
        const inPart = { ...place, content_index: 0 };
        yield send("content_part.added", { ...inPart, part: { ...part, text: "", logprobs: [] } });
        for (const delta of answer.pieces) {
          yield send("output_text.delta", { ...inPart, delta, logprobs: logprobs(request, answer, [delta]) });
        }
        yield send("output_text.done", { ...inPart, text: part.text, logprobs: part.logprobs });
        yield send("content_part.done", { ...inPart, part });
      } else if (item.type === "function_call") {
        for (const delta of split(item.arguments, 2)) {
          yield send("function_call_arguments.delta", { ...place, delta });
        }
        yield send("function_call_arguments.done", { ...place, name: item.name, arguments: item.arguments });
      }
      yield send("output_item.done", { output_index: index, item });
    }
    yield send(response.status, { response });
  },
};

function checkItems({ input, tools = [] }, model) {
  const has = (type) => Array.isArray(input) && input.some((item) => item.type === type);
  rejectIf(has("reasoning") && !model.reasons, "Reasoning items can only be given to a reasoning model.");
  rejectIf(has("configuration_update") && !model.takesUpdates, "This model takes no 'configuration_update'.");
  rejectIf(tools.some((tool) => tool.async) && !model.takesAsync, "This model does not support async tools.");
}

function resolveReference(item) {
  if (item.type !== "item_reference") return item;
  rejectIf(!storedItems.has(item.id), `Item with id '${item.id}' not found.`);
  return storedItems.get(item.id);
}

/** A history with more items. Text and the function calls that follow it are one assistant turn. */
function continued(history, items) {
  const messages = [...history];
  for (const item of items) {
    if (item.type === "function_call") {
      const turn = messages.at(-1)?.role === "assistant" ? messages.pop() : { role: "assistant", text: "" };
      const call = { id: item.call_id, name: item.name, arguments: item.arguments };
      messages.push({ ...turn, toolCalls: [...(turn.toolCalls ?? []), call] });
    } else if (item.type === "function_call_output") {
      messages.push({ role: "tool", toolCallId: item.call_id, text: textOf(item.output) });
    } else if (item.role) {
      messages.push({
        role: item.role === "developer" ? "system" : item.role,
        text: textOf(item.content),
        pictureTokens: pictureTokens(item.content),
      });
    }
  }
  return messages;
}

function outputOf(request, answer) {
  const { id, text, tokens, toolCalls, cut } = answer;
  const status = cut ? "incomplete" : "completed";
  const output = tokens.reasoning > 0 ? [{ id: `rs_${id}`, type: "reasoning", summary: [] }] : [];
  if (text) {
    const part = { type: "output_text", text, annotations: [], logprobs: logprobs(request, answer) };
    output.push({ id: `msg_${id}`, type: "message", status, role: "assistant", content: [part] });
  }
  for (const call of toolCalls) {
    output.push({ ...call, id: `fc_${call.id}`, call_id: call.id, type: "function_call", status });
  }
  return output;
}

function logprobs({ body }, answer, pieces = answer.pieces) {
  if (!body.include?.includes("message.output_text.logprobs")) return [];
  return pieces.map((token) => ({ token, logprob: answer.logprob, bytes: [], top_logprobs: [] }));
}
