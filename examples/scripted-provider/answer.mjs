import { randomUUID } from "node:crypto";
import { countTokens } from "./prompt-cache.mjs";

const uniqueId = () => randomUUID().replaceAll("-", "");

/** What the model writes: the script's action, held to the request's tool choice and output cap. */
export function composeAnswer(request, action, model, input) {
  const room = request.cap ?? model.maxOutputTokens;
  const calls = allowedCalls(request, action);
  const callTokens = countTokens(calls.map((call) => call.name + call.arguments).join(""));
  const scriptedText = action.text ?? (calls.length > 0 ? "" : "Done.");
  const needed = (action.reasoningTokens ?? 0) + countTokens(scriptedText) + callTokens;
  const writesAll = action.outputTokens === "max";
  const wanted = writesAll ? Math.max(room, needed) : (action.outputTokens ?? needed);
  const cut = wanted > room || (writesAll && calls.length === 0);

  const written = Math.min(wanted, room);
  const reasoning = Math.min(action.reasoningTokens ?? 0, written);
  const output = written - reasoning;
  const toolCalls = cut ? [] : calls;
  const fills = action.text === undefined && action.outputTokens !== undefined;
  const fullText = fills ? "and ".repeat(Math.max(0, output - (cut ? 0 : callTokens))) : scriptedText;
  const text = cut ? fullText.slice(0, output * 4) : fullText;
  const { total, read = 0, write = 0, hourWrite = 0 } = input;

  return {
    id: uniqueId(),
    text,
    pieces: split(text, action.chunks ?? 4),
    toolCalls,
    cut,
    countsUnasked: model.strict,
    tier: request.headers["x-ms-service-tier"] ?? request.body.service_tier,
    strayCall: model.insists && request.toolsOff && !request.toldToAnswer && action.toolCalls?.length > 0,
    logprob: action.logprob ?? -0.01,
    hourCacheWrite: hourWrite,
    tokens: {
      input: total - read - write,
      cacheRead: read,
      cacheWrite: write,
      output: output * request.choices,
      reasoning: reasoning * request.choices,
    },
  };
}

function allowedCalls(
  { toolsOff, oneToolOnly, forcedTool, toldToAnswer },
  { toolCalls: scripted = [], ignoresWords },
) {
  if (toolsOff || (toldToAnswer && !ignoresWords && !forcedTool)) return [];
  const calls = scripted.length === 0 && forcedTool ? [{ name: forcedTool }] : scripted;
  return calls.slice(0, oneToolOnly ? 1 : undefined).map(({ name, arguments: given = {} }) => ({
    id: `call_${uniqueId().slice(8)}`,
    name,
    arguments: typeof given === "string" ? given : JSON.stringify(given),
  }));
}

/** `count` pieces of near equal length, or fewer if the text is too short. */
export function split(text, count) {
  const characters = [...text];
  const edge = (index) => Math.ceil((index * characters.length) / count);
  const piece = (_, index) => characters.slice(edge(index), edge(index + 1)).join("");
  return Array.from({ length: count }, piece).filter(Boolean);
}
