import http, { type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import https from "node:https";
import { lightResponse } from "../gate/light-response.ts";
import { withoutLedgerEntries } from "../telemetry/index.ts";

/** These describe one connection, and stop at the gate. */
const HOP_BY_HOP =
  /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|http2-settings|expect|host)$/;

const BODILESS = [204, 205, 304];

/** `proxyEnv` makes Node 22.21 and 24.5 or later obey HTTPS_PROXY, as the client would have. */
const secureAgent = new https.Agent({
  keepAlive: true,
  timeout: 5000,
  proxyEnv: process.env,
} as https.AgentOptions);

export interface Forwarded {
  method: string;
  headers: IncomingHttpHeaders;
  body: string | IncomingMessage;
  signal: AbortSignal | undefined;
}

/** Sends a request on. Unlike `fetch` it follows no redirect, and waits for as long as a model thinks. */
export function forward(url: string, { method, headers: given, body, signal }: Forwarded): Promise<Response> {
  const headers = Object.fromEntries(
    Object.entries(given).filter(([name, value]) => value && !HOP_BY_HOP.test(name)),
  );
  const baggage = withoutLedgerEntries(String(headers.baggage ?? ""));
  if (baggage) headers.baggage = baggage;
  else delete headers.baggage;
  if (typeof body === "string") headers["content-length"] = String(Buffer.byteLength(body));
  else if (given["transfer-encoding"]) headers["transfer-encoding"] = "chunked";

  return new Promise<IncomingMessage>((resolve, reject) => {
    const options = { method, headers, signal };
    const request = url.startsWith("https:")
      ? https.request(url, { ...options, agent: secureAgent })
      : http.request(url, options);
    request.on("response", resolve).on("error", reject);
    if (typeof body === "string") request.end(body);
    else body.pipe(request);
  }).then(asResponse);
}

function asResponse(reply: IncomingMessage): Response {
  const status = reply.statusCode as number;
  const headers = Object.entries(reply.headersDistinct).flatMap(([name, values = []]) =>
    HOP_BY_HOP.test(name) ? [] : values.map((value): [string, string] => [name, value]),
  );
  const bodiless = BODILESS.includes(status);
  if (bodiless) reply.resume();
  return lightResponse(bodiless ? null : reply, { status, headers }, () => reply.destroy());
}
