import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { urlToHttpOptions } from "node:url";
import { CONTENT_TYPES, decodeReply, decodeStatus, VIA_HEADER } from "../otlp/index.ts";
import type { Destination } from "./destination.ts";
import { collectReply, connectionFailure, httpFailure, type Outcome, type Sender } from "./sender.ts";

const OWN_HEADERS = ["content-type", "content-length", VIA_HEADER];

function outcomeOf({ statusCode = 0, headers }: IncomingMessage, body: Buffer): Outcome {
  const protobuf = headers["content-type"]?.includes("protobuf");
  if (statusCode >= 200 && statusCode < 300) {
    if (body.length === 0) return { kind: "delivered", rejectedSpans: 0, errorMessage: "" };
    return { kind: "delivered", ...decodeReply(body, protobuf ? "protobuf" : "json") };
  }
  // Following it could hand the destination's credentials to another host.
  if (statusCode < 400 && headers.location) {
    const target = headers.location.replace(/\?.*/, "");
    return httpFailure(statusCode, `redirects to ${target}; forward to that URL`, undefined);
  }
  return httpFailure(
    statusCode,
    protobuf ? decodeStatus(body).message : body.toString(),
    headers["retry-after"],
  );
}

export function httpSender({ url, headers, gzip, tls, timeoutMs }: Destination): Sender {
  const client = url.protocol === "https:" ? https : http;
  // With a timeout, the agent closes an idle connection before the server says that it will.
  const agent = new client.Agent({ ...tls, keepAlive: true, timeout: 60_000 });
  const { hostname, port, path } = urlToHttpOptions(url);
  // Headers in a list are written as they are, which is much of the cost of a request.
  const fixedHeaders = Object.entries({
    host: url.host,
    ...headers,
    ...(gzip && { "content-encoding": "gzip" }),
  })
    .filter(([name]) => !OWN_HEADERS.includes(name))
    .flat();
  return {
    send: ({ body, encoding, via }) =>
      new Promise((resolve) => {
        const own = [
          "content-type",
          CONTENT_TYPES[encoding],
          "content-length",
          `${body.length}`,
          VIA_HEADER,
          via,
        ];
        const request = client.request({
          hostname,
          port,
          path,
          method: "POST",
          agent,
          headers: fixedHeaders.concat(own),
        });
        const timer = setTimeout(() => request.destroy(new Error(`no answer in ${timeoutMs} ms`)), timeoutMs);
        request.on("close", () => clearTimeout(timer));
        request.on("error", (error) => resolve(connectionFailure(error)));
        request.on("response", (response) => {
          const reply = collectReply(response);
          response.on("close", () => resolve(outcomeOf(response, reply())));
        });
        request.end(body);
      }),
    close: () => agent.destroy(),
  };
}
