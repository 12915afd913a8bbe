import http, { type IncomingHttpHeaders, type IncomingMessage, type OutgoingHttpHeaders } from "node:http";
import https from "node:https";
import { bodyOfReadable, type HttpReply, withoutLedgerEntries } from "../../instrumentation/internal.ts";

/** These describe one connection, and stop at the gate. */
const HOP_BY_HOP =
  /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|http2-settings|expect|host)$/;

/** `proxyEnv` makes Node 22.21 and 24.5 or later obey HTTPS_PROXY, as the client would have. */
const secureAgent = new https.Agent({
  keepAlive: true,
  timeout: 5000,
  proxyEnv: process.env,
} as https.AgentOptions);

interface Forwarded {
  method: string;
  headers: IncomingHttpHeaders;
  body: string | Buffer | IncomingMessage;
  signal: AbortSignal | undefined;
}

export interface ForwardedReply extends HttpReply {
  /** Those that go on to the client. */
  headers: OutgoingHttpHeaders;
}

/** Our own headers stop at the gate too. */
const endToEnd = (headers: IncomingHttpHeaders): IncomingHttpHeaders =>
  Object.fromEntries(
    Object.entries(headers).filter(
      ([name, value]) => value && !HOP_BY_HOP.test(name) && !name.startsWith("x-runledger-"),
    ),
  );

/** Sends a request on. Unlike `fetch` it follows no redirect, and waits for as long as a model thinks. */
export async function forward(
  url: string,
  { method, headers: given, body, signal }: Forwarded,
): Promise<ForwardedReply> {
  const headers = endToEnd(given);
  const baggage = withoutLedgerEntries(String(headers.baggage ?? ""));
  if (baggage) headers.baggage = baggage;
  else delete headers.baggage;
  const isWhole = typeof body === "string" || Buffer.isBuffer(body);
  if (isWhole) headers["content-length"] = String(Buffer.byteLength(body));
  else if (given["transfer-encoding"]) headers["transfer-encoding"] = "chunked";

  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    const options = { method, headers, signal };
    const request = url.startsWith("https:")
      ? https.request(url, { ...options, agent: secureAgent })
      : http.request(url, options);
    request.on("response", resolve).on("error", reject);
    if (isWhole) request.end(body);
    else body.pipe(request);
  });
  return {
    status: reply.statusCode as number,
    headers: endToEnd(reply.headers),
    header: (name) => reply.headers[name]?.toString(),
    openBody: () => bodyOfReadable(reply),
  };
}
