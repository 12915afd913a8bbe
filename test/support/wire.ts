import { formatFor } from "../../packages/instrumentation/formats/index.ts";

/** One address for each format. They are only read: nothing is sent to them. */
export const URLS = {
  chat: "https://api.openai.com/v1/chat/completions",
  responses: "https://api.openai.com/v1/responses",
  anthropic: "https://api.anthropic.com/v1/messages?beta=true",
  gemini: "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:generateContent",
  bedrock:
    "https://bedrock-runtime.us-east-1.amazonaws.com/model/us.anthropic.claude-sonnet-4-5-20250929-v1%3A0/converse",
  ollama: "http://localhost:11434/api/chat",
  vercel: "https://ai-gateway.vercel.sh/v4/ai/language-model",
};

export function readRequest(url, body, headers = {}) {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  return formatFor(new URL(url).pathname)?.read({ url, body: text, header: (name) => headers[name] });
}

/** Reads a reply that is a value, a text or bytes, cut at the given offsets. `shown` is what the caller gets. */
export function readReply(
  request,
  reply,
  { contentType = "application/json", cuts = [], headers = {} } = {},
) {
  const bytes = Buffer.from(
    typeof reply === "string" || Buffer.isBuffer(reply) ? reply : JSON.stringify(reply),
  );
  const reader = request.readReply({ contentType, header: (name) => headers[name] });
  const shown = cutAt(bytes, cuts).map((chunk) => reader.push(chunk));
  const read = reader.end();
  return {
    ...read,
    complete: reader.complete,
    shown: Buffer.concat([...shown, read.rest ?? Buffer.alloc(0)]),
  };
}

export function cutAt(bytes, cuts) {
  const edges = [0, ...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return edges.slice(1).map((end, index) => new Uint8Array(bytes.subarray(edges[index], end)));
}

/** For each API of the scripted provider, the path and body of a request. */
export function wireRequests(text, stream) {
  const messages = [{ role: "user", content: text }];
  const method = stream ? "streamGenerateContent?alt=sse" : "generateContent";
  return {
    chat: ["/v1/chat/completions", { model: "gpt-4.1", messages, stream }],
    responses: ["/v1/responses", { model: "gpt-5", input: text, stream }],
    anthropic: ["/v1/messages", { model: "claude-sonnet-4-5", max_tokens: 4000, messages, stream }],
    gemini: [`/v1beta/models/gemini-2.5-pro:${method}`, { contents: [{ role: "user", parts: [{ text }] }] }],
    interactions: ["/v1beta/interactions", { model: "gemini-2.5-pro", input: text, stream }],
    bedrock: [
      `/model/amazon.nova-pro-v1%3A0/converse${stream ? "-stream" : ""}`,
      { messages: [{ role: "user", content: [{ text }] }] },
    ],
  };
}

/** Sends a request to the scripted provider with these edits, and reads the reply. */
export async function send(provider, path, body, edits = {}) {
  const request = readRequest(provider.url + path, body, { "x-goog-api-key": "scripted" });
  const changed = request.rewrite(edits);
  const response = await fetch(changed.url ?? provider.url + path, {
    method: "POST",
    body: changed.body ?? JSON.stringify(body),
  });
  const bytes = Buffer.from(await response.arrayBuffer());
  const contentType = response.headers.get("content-type");
  return {
    request,
    status: response.status,
    bytes,
    contentType,
    reply: readReply(request, bytes, { contentType }),
  };
}
