/** One server-sent event. */
export const event = (data) => `data: ${JSON.stringify(data)}\n\n`;

/** One server-sent event, named after its `type`. */
export const namedEvent = (type, fields) => `event: ${type}\n${event({ type, ...fields })}`;

export const json = (status, body) => ({
  status,
  contentType: "application/json",
  parts: [JSON.stringify(body)],
});

export const failure = (api, status, message) => json(status, api.error(status, message));

/** The text of a content field, which is a string or a list of parts. */
export const textOf = (content) =>
  typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("");

/**
 * The messages in a turn of content blocks, for APIs that put tool results inside the user's turn.
 * @param {{ text?: string, toolCall?: object, toolCallId?: string, cacheTtl?: string }[]} blocks
 */
export function messagesOf(role, blocks) {
  if (role !== "assistant") {
    return blocks.map((block) => ({ role: block.toolCallId ? "tool" : role, text: "", ...block }));
  }
  const toolCalls = blocks.flatMap((block) => block.toolCall ?? []);
  const cacheTtl = blocks.findLast((block) => block.cacheTtl)?.cacheTtl;
  return [{ role, text: textOf(blocks), toolCalls, cacheTtl }];
}

const MAX_STORED = 10_000;

/** Keeps something that a later request may name, and forgets the oldest. */
export function remember(store, id, value) {
  store.set(id, value);
  if (store.size > MAX_STORED) store.delete(store.keys().next().value);
}

export const now = () => Math.floor(Date.now() / 1000);

export const servedAt = (tier) => (tier === "priority" || tier === "flex" ? tier : "default");

/** As GPT-4o counts them: 85 tokens at low detail, and otherwise those of one tile besides. */
export function pictureTokens(content) {
  const pictures = Array.isArray(content) ? content.filter((part) => part.image_url) : [];
  return pictures.reduce(
    (sum, part) => sum + ((part.image_url.detail ?? part.detail) === "low" ? 85 : 255),
    0,
  );
}

export function openAiError(status, message) {
  const type = status >= 500 ? "server_error" : "invalid_request_error";
  return { error: { message, type, param: null, code: status === 429 ? "rate_limit_exceeded" : null } };
}
