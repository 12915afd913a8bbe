import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { bodyOfReadable, type HttpReply } from "../../instrumentation/internal.ts";
import { endToEnd, type HeaderMap } from "./headers.ts";

/** `proxyEnv` makes Node 22.21 and 24.5 or later obey HTTPS_PROXY, as the client would have. */
const secureAgent = new https.Agent({
  keepAlive: true,
  timeout: 5000,
  proxyEnv: process.env,
} as https.AgentOptions);

interface Forwarded {
  method: string;
  headers: HeaderMap;
  /** The whole body, or the client's request to pipe it from. */
  body: string | Buffer | IncomingMessage;
  signal: AbortSignal | undefined;
}

export interface ForwardedReply extends HttpReply {
  /** Those that go on to the client. */
  headers: HeaderMap;
}

/** Sends a request on. Unlike `fetch` it follows no redirect, and waits for as long as a model thinks. */
export function forward(url: string, { method, headers, body, signal }: Forwarded): Promise<ForwardedReply> {
  return new Promise((resolve, reject) => {
    const request = url.startsWith("https:")
      ? https.request(url, { method, headers, signal, agent: secureAgent })
      : http.request(url, { method, headers, signal });
    request.on("response", (reply) => resolve(replyOf(reply))).on("error", reject);
    if (typeof body === "string" || Buffer.isBuffer(body)) {
      request.setHeader("content-length", Buffer.byteLength(body)).end(body);
    } else {
      if (body.headers["transfer-encoding"]) request.setHeader("transfer-encoding", "chunked");
      body.pipe(request);
    }
  });
}

const replyOf = (reply: IncomingMessage): ForwardedReply => ({
  status: reply.statusCode as number,
  headers: endToEnd(reply.headers),
  header: (name) => reply.headers[name]?.toString(),
  openBody: () => bodyOfReadable(reply),
});
