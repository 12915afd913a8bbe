import { split } from "../answer.mjs";
import { rejectIf } from "../rejection.mjs";
import { gemini } from "./gemini.mjs";
import { event, remember, textOf } from "./wire.mjs";

/** The conversation up to and including each interaction, by its id. */
const histories = new Map();

/** Gemini's Interactions. */
export const interactions = {
  name: "interactions",
  path: /\/interactions$/,
  streamType: "text/event-stream",
  caching: "automatic",
  error: gemini.error,

  storedPath: /\/interactions\/(\w+)(\/cancel)?$/,
  firstStatus: "in_progress",
  idOf: (answer) => answer.id,
  unfinished: ({ id, object, model }, status) => ({ id, object, model, status }),

  failed(request, answer) {
    const error = { code: "unavailable", message: "The model is overloaded." };
    const reply = this.unfinished(this.reply(request, answer), "failed");
    return { reply, events: [event({ event_type: "error", error })] };
  },

  read(body, _path, store) {
    const { input, previous_interaction_id: previous, generation_config: config, tools = [] } = body;
    const known = histories.has(previous) || store.has(previous);
    rejectIf(previous && !known, `Interaction '${previous}' was not found.`);
    const steps = typeof input === "string" ? [{ type: "user_input", content: input }] : input;
    return {
      model: body.model,
      messages: [...(histories.get(previous) ?? []), ...steps.map(readStep)],
      tools: tools.map((tool) => tool.name),
      toolDefinitions: tools,
      toolsOff: config?.tool_choice === "none",
      cap: config?.max_output_tokens,
      stream: body.stream === true,
    };
  },

  reply({ model, messages }, { id, text, toolCalls, cut, tokens }) {
    remember(histories, id, [...messages, { role: "assistant", text, toolCalls }]);
    const said = text ? [{ type: "model_output", content: [{ type: "text", text }] }] : [];
    const calls = toolCalls.map((call) => ({
      ...call,
      type: "function_call",
      arguments: JSON.parse(call.arguments),
    }));
    const usage = {
      total_input_tokens: tokens.input + tokens.cacheRead,
      total_cached_tokens: tokens.cacheRead,
      total_output_tokens: tokens.output,
      total_thought_tokens: tokens.reasoning,
    };
    const status = cut ? "incomplete" : calls.length > 0 ? "requires_action" : "completed";
    return { id, object: "interaction", model, status, steps: [...said, ...calls], usage };
  },

  *events(request, answer) {
    const { steps, usage, ...interaction } = this.reply(request, answer);
    const send = (type, fields) => event({ event_type: type, ...fields });
    yield send("interaction.created", { interaction: { ...interaction, status: "in_progress" } });
    for (const [index, { content, arguments: args, ...step }] of steps.entries()) {
      yield send("step.start", { index, step: args ? { ...step, arguments: {} } : step });
      const deltas = args
        ? split(JSON.stringify(args), 2).map((piece) => ({ type: "arguments_delta", arguments: piece }))
        : answer.pieces.map((text) => ({ type: "text", text }));
      for (const delta of deltas) yield send("step.delta", { index, delta });
      yield send("step.stop", { index });
    }
    yield send("interaction.completed", { interaction: { ...interaction, usage } });
  },
};

function readStep({ type, text, content = text, call_id: toolCallId, result }) {
  if (type === "function_result") return { role: "tool", toolCallId, text: JSON.stringify(result) };
  return { role: type === "model_output" ? "assistant" : "user", text: textOf(content) };
}
