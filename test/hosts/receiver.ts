import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { onTestFinished } from "vitest";
import { decodeSpans } from "../support/otlp-backend.ts";

/**
 * A server for the current test that keeps every request, and the spans of those in OTLP protobuf.
 * `status` gives the answer to the nth request; with none the request hangs.
 */
export async function testReceiver(status = (_index: number): number | undefined => 200) {
  const requests = [];
  const spans = [];
  const server = createServer(async (request, response) => {
    const { url: path, headers } = request;
    const code = status(requests.push({ path, headers }) - 1);
    const sent = await buffer(request).catch(() => undefined);
    if (!sent || code === undefined) return;
    if (code === 200 && headers["content-type"] === "application/x-protobuf" && !path.endsWith("/metrics")) {
      spans.push(...decodeSpans(headers["content-encoding"] === "gzip" ? gunzipSync(sent) : sent));
    }
    response.writeHead(code, code === 503 ? { "retry-after": "1" } : {}).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    spans,
    close,
    /** Our spans of one `runledger.type`. */
    ours: (type: string) => spans.filter((span) => span.attributes["runledger.type"] === type),
  };
}
