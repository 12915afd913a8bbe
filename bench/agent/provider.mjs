// Stands in for the network, whose cost would drown the microseconds that are measured.

export const ORIGIN = "http://127.0.0.1:9";

const HEADERS = {
  date: "Fri, 01 Jan 2027 00:00:00 GMT",
  "openai-organization": "bench",
  "openai-processing-ms": "412",
  "openai-version": "2020-10-01",
  "x-ratelimit-limit-requests": "10000",
  "x-ratelimit-limit-tokens": "30000000",
  "x-ratelimit-remaining-requests": "9999",
  "x-ratelimit-remaining-tokens": "29999000",
  "x-request-id": "req_0123456789abcdef0123456789abcdef",
};

function respond(chunks, type) {
  let sent = 0;
  const body = new ReadableStream({
    pull: (controller) => (sent < chunks.length ? controller.enqueue(chunks[sent++]) : controller.close()),
  });
  return new Response(body, { headers: { ...HEADERS, "content-type": type } });
}

export const provider = {
  /** Set before each call. From the request's body it gives a JSON reply, or the chunks of a stream. */
  reply: undefined,
};

/** Replaces the global `fetch`. Nothing is sent anywhere. */
export function installProvider() {
  globalThis.fetch = async (_url, { body }) => {
    // Any transport has to read the whole body once.
    Buffer.byteLength(body);
    const reply = provider.reply(body);
    return Array.isArray(reply)
      ? respond(reply, "text/event-stream")
      : respond([Buffer.from(JSON.stringify(reply))], "application/json");
  };
}
