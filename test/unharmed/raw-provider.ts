import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

const usage = { prompt_tokens: 10, completion_tokens: 20, total_tokens: 30 };

export const event = (value) => `data: ${JSON.stringify(value)}\n\n`;

export const delta = (content) => event({ id: "c1", choices: [{ index: 0, delta: { content } }] });

/** The end of a chat stream, which has usage only if the request asked for it. */
export const streamEnd = (body) =>
  event({ id: "c1", choices: [{ index: 0, delta: {}, finish_reason: "stop" }] }) +
  (body.stream_options?.include_usage ? event({ id: "c1", choices: [], usage }) : "") +
  "data: [DONE]\n\n";

export const completion = (message) =>
  JSON.stringify({ id: "c1", choices: [{ index: 0, message, finish_reason: "stop" }], usage });

export const chat = (more = {}) => ({
  model: "gpt-4.1",
  messages: [{ role: "user", content: "Hello" }],
  ...more,
});

/** A provider whose every byte a test writes itself. `answer` is given each request's parsed body. */
export async function rawProvider(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const rawBody = await text(request);
    const body = JSON.parse(rawBody);
    requests.push({ path: request.url, headers: request.headers, body, rawBody });
    response.socket.setNoDelay();
    await answer(body, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const base = `http://127.0.0.1:${server.address().port}/v1`;
  return { base, url: `${base}/chat/completions`, requests };
}

export const write = (response, bytes) => new Promise((flushed) => response.write(bytes, flushed));

/** Answers as a healthy host does. */
export function answerPlainly(body, response) {
  response.writeHead(200, { "content-type": body.stream ? "text/event-stream" : "application/json" });
  response.end(body.stream ? delta("Hi") + streamEnd(body) : completion({ content: "Hi" }));
}
