// A provider that does as little as it can, and takes spans too. A stream stays open until its client leaves.
import { once } from "node:events";
import { createServer } from "node:http";

const usage = { prompt_tokens: 250, completion_tokens: 60, total_tokens: 310 };
const words = "A sentence of the model's answer. ".repeat(8);
let count = 0;

const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
  request.resume().on("end", () => {
    const head = { id: `chatcmpl-${++count}`, created: 1, model: "gpt-4.1-2025-04-14" };
    if (request.url === "/v1/traces") return response.end();
    if (request.headers["x-stream"]) {
      const event = { ...head, choices: [{ index: 0, delta: { content: words } }] };
      return response
        .writeHead(200, { "content-type": "text/event-stream" })
        .write(`data: ${JSON.stringify(event)}\n\n`);
    }
    const choice = {
      index: 0,
      message: { role: "assistant", content: `${count} ${words}` },
      finish_reason: "stop",
    };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ ...head, object: "chat.completion", choices: [choice], usage }));
  });
});
await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
process.once("disconnect", () => process.exit()).send(`http://127.0.0.1:${server.address().port}`);
