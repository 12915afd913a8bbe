import { crc32 } from "node:zlib";
import { split } from "../answer.mjs";
import { Rejection, rejectIf } from "../rejection.mjs";
import { checkThinking, stopReason } from "./anthropic.mjs";
import { messagesOf } from "./wire.mjs";

const errorTypes = {
  400: "ValidationException",
  404: "ResourceNotFoundException",
  429: "ThrottlingException",
  503: "ServiceUnavailableException",
};

/** Amazon Bedrock's Converse and ConverseStream. */
export const bedrock = {
  name: "bedrock",
  path: /\/model\/([^/]+)\/converse(-stream)?$/,
  streamType: "application/vnd.amazon.eventstream",
  caching: "marked",
  error: (status, message) => ({ __type: errorTypes[status] ?? "InternalServerException", message }),

  failed({ stream }) {
    if (!stream) throw new Rejection("The model is overloaded.", 503);
    return {
      events: [frame("serviceUnavailableException", { message: "The model is overloaded." }, "exception")],
    };
  },

  read(body, path) {
    const [, model, streamed] = this.path.exec(path);
    const { tools: entries = [], toolChoice } = body.toolConfig ?? {};
    const toolDefinitions = entries.flatMap((entry) => entry.toolSpec ?? []);
    const turns = [{ role: "system", content: body.system ?? [] }, ...(body.messages ?? [])];
    return {
      model: decodeURIComponent(model),
      messages: turns.flatMap(({ role, content }) => messagesOf(role, content.map(readBlock))),
      tools: toolDefinitions.map((tool) => tool.name),
      toolDefinitions,
      toolsCacheTtl: entries.map(cacheTtlOf).findLast(Boolean),
      messagesCacheKey: JSON.stringify(toolChoice ?? { auto: {} }),
      forcedTool: toolChoice?.any ? toolDefinitions[0]?.name : toolChoice?.tool?.name,
      cap: body.inferenceConfig?.maxTokens,
      stream: streamed !== undefined,
    };
  },

  check(request) {
    const { body, tools, messages } = request;
    const [choice = "auto"] = Object.keys(body.toolConfig?.toolChoice ?? {});
    rejectIf(!["auto", "any", "tool"].includes(choice), `toolChoice takes auto, any or tool, not ${choice}.`);
    rejectIf(body.toolConfig && tools.length === 0, "toolConfig.tools must hold at least one tool.");
    rejectIf(
      !body.toolConfig && messages.some((message) => message.role === "tool"),
      "The toolConfig field must be defined when using toolUse and toolResult content blocks.",
    );
    const effort = body.additionalModelRequestFields?.reasoningConfig?.maxReasoningEffort;
    rejectIf(effort === "high" && request.cap, "maxTokens must be unset when maxReasoningEffort is high.");
    for (const key of ["inferenceConfig", "system", "toolConfig", "additionalModelRequestFields"]) {
      rejectIf(
        request.model.includes(":prompt/") && key in body,
        `${key} cannot be set with a prompt resource.`,
      );
    }
    const roles = (body.messages ?? []).map(({ role }) => role);
    rejectIf(
      roles.some((role, at) => role === roles[at - 1]),
      "A conversation must alternate between user and assistant roles.",
    );
    checkThinking(body.additionalModelRequestFields?.thinking, request);
  },

  reply(_request, answer) {
    const calls = answer.toolCalls.map(({ id, name, arguments: input }) => ({
      toolUse: { toolUseId: id, name, input: JSON.parse(input) },
    }));
    const content = answer.text ? [{ text: answer.text }, ...calls] : calls;
    return {
      output: { message: { role: "assistant", content } },
      stopReason: stopReason(answer),
      ...metadata(answer),
    };
  },

  *events(_request, answer) {
    let contentBlockIndex = 0;
    const delta = (fields) => frame("contentBlockDelta", { contentBlockIndex, delta: fields });
    const stop = () => frame("contentBlockStop", { contentBlockIndex: contentBlockIndex++ });
    yield frame("messageStart", { role: "assistant" });
    for (const text of answer.pieces) yield delta({ text });
    if (answer.text) yield stop();
    for (const { id, name, arguments: whole } of answer.toolCalls) {
      yield frame("contentBlockStart", { contentBlockIndex, start: { toolUse: { toolUseId: id, name } } });
      for (const input of split(whole, 2)) yield delta({ toolUse: { input } });
      yield stop();
    }
    yield frame("messageStop", { stopReason: stopReason(answer) });
    yield frame("metadata", metadata(answer));
  },
};

const cacheTtlOf = ({ cachePoint }) => (cachePoint ? (cachePoint.ttl ?? "5m") : undefined);

function readBlock(block) {
  const { text = "", toolUse: call, toolResult: result } = block;
  if (call)
    return { toolCall: { id: call.toolUseId, name: call.name, arguments: JSON.stringify(call.input) } };
  if (!result) return { text, cacheTtl: cacheTtlOf(block) };
  const parts = result.content.map((part) => part.text ?? JSON.stringify(part.json));
  return { toolCallId: result.toolUseId, text: parts.join("") };
}

function metadata({ tokens: { input, cacheRead, cacheWrite, output, reasoning }, hourCacheWrite }) {
  const writes = [
    { ttl: "1h", inputTokens: hourCacheWrite },
    { ttl: "5m", inputTokens: cacheWrite - hourCacheWrite },
  ];
  const usage = {
    inputTokens: input,
    outputTokens: output + reasoning,
    totalTokens: input + cacheRead + cacheWrite + output + reasoning,
    cacheReadInputTokens: cacheRead,
    cacheWriteInputTokens: cacheWrite,
    cacheDetails: writes.filter((write) => write.inputTokens > 0),
  };
  return { usage, metrics: { latencyMs: 1 } };
}

/** One message of AWS's event stream: two lengths and their checksum, headers, payload, checksum. */
function frame(type, payload, kind = "event") {
  const fields = { [`:${kind}-type`]: type, ":content-type": "application/json", ":message-type": kind };
  const headers = Buffer.concat(Object.entries(fields).map(stringHeader));
  const body = Buffer.from(JSON.stringify(payload));
  const lengths = Buffer.concat([uint32(16 + headers.length + body.length), uint32(headers.length)]);
  return withChecksum(Buffer.concat([withChecksum(lengths), headers, body]));
}

const STRING_TYPE = 7;
const stringHeader = ([name, value]) =>
  Buffer.from([name.length, ...Buffer.from(name), STRING_TYPE, 0, value.length, ...Buffer.from(value)]);
const uint32 = (value) => Buffer.from([value >>> 24, value >>> 16, value >>> 8, value]);
const withChecksum = (bytes) => Buffer.concat([bytes, uint32(crc32(bytes))]);
