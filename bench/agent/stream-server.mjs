import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { chatStream } from "./traffic.mjs";

/** Streams `chunks` text chunks to every request, paced so that each is read alone, as a model's are. Gives its origin. */
export async function startStreamServer(chunks) {
  const events = chatStream(chunks);
  const server = createServer(async (request, response) => {
    const { stream_options } = await json(request);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of stream_options?.include_usage ? events : events.toSpliced(-2, 1)) {
      response.write(event);
      await setTimeout(1);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}
