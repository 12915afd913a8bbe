import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import grpc from "@grpc/grpc-js";
import { onTestFinished } from "vitest";
import { ExportRequest } from "./otlp-schema.ts";
import { flatSpans } from "./span-sink.ts";

const same = (bytes: Buffer) => bytes;

/** The trace service for grpc-js, with messages left as bytes. */
export const TRACE_EXPORT = {
  path: "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
  requestStream: false,
  responseStream: false,
  requestSerialize: same,
  requestDeserialize: same,
  responseSerialize: same,
  responseDeserialize: same,
};

/** The spans of a protobuf request, flat as the span sink has them, with ids in hex. */
export function decodeSpans(body: Uint8Array) {
  const hex = (id) => id && Buffer.from(id).toString("hex");
  return flatSpans(ExportRequest.toObject(ExportRequest.decode(body), { longs: String, arrays: true })).map(
    (span) => ({
      ...span,
      traceId: hex(span.traceId),
      spanId: hex(span.spanId),
      parentSpanId: hex(span.parentSpanId),
    }),
  );
}

export interface BackendOptions {
  /** Decides each request. Nothing accepts it; else `{ status, headers, body }` over HTTP, or a grpc-js error. */
  answer?: (request: { body: Buffer; headers: object; spans: object[] }) => unknown;
  /** Takes accepted spans in place of `accepted`, when there are too many to keep. */
  onSpans?: (spans: object[]) => void;
  /** PEM. With `ca`, a client certificate is required. */
  tls?: { key: Buffer; cert: Buffer; ca?: Buffer };
}

function receiverOf({ answer, onSpans }: BackendOptions) {
  const accepted = [];
  const spans = () => accepted.flatMap((request) => request.spans);
  return {
    view: {
      /** The requests that were accepted: `{ body, headers, spans }`, the body uncompressed. */
      accepted,
      /** Their spans, without summaries. */
      spans: () => spans().filter((span) => span.attributes["runledger.type"] !== "summary"),
      summaries: () => spans().filter((span) => span.attributes["runledger.type"] === "summary"),
    },
    async take(body: Buffer, headers) {
      const json = headers["content-type"] === "application/json";
      const request = {
        body,
        headers,
        spans: json ? flatSpans(JSON.parse(String(body))) : decodeSpans(body),
      };
      const scripted = await answer?.(request);
      if (scripted) return scripted;
      if (onSpans) onSpans(request.spans);
      else accepted.push(request);
    },
  };
}

/** An OTLP/HTTP backend on loopback, closed when the test ends. It can go down and come back on its port. */
export async function startHttpBackend(options: BackendOptions = {}) {
  const { view, take } = receiverOf(options);
  const { tls } = options;
  const server = tls ? https.createServer({ ...tls, requestCert: !!tls.ca }) : http.createServer();
  server.on("request", async (request, response) => {
    const sent = await buffer(request).catch(() => undefined);
    if (!sent) return;
    const body = request.headers["content-encoding"] === "gzip" ? gunzipSync(sent) : sent;
    const answer = await take(body, { ...request.headers, ":path": request.url });
    response.writeHead(answer?.status ?? 200, answer?.headers).end(answer?.body);
  });
  const up = (port: number) => once(server.listen(port, "127.0.0.1"), "listening");
  const down = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  await up(0);
  const { port } = server.address();
  onTestFinished(async () => void (await down()));
  return { ...view, url: `${tls ? "https" : "http"}://127.0.0.1:${port}`, down, up: () => up(port) };
}

/** An OTLP/gRPC backend on grpc-js, with its default limit of 4 MiB a message. */
export async function startGrpcBackend(options: BackendOptions = {}) {
  const { view, take } = receiverOf(options);
  const { tls } = options;
  const server = new grpc.Server();
  server.addService(
    { export: TRACE_EXPORT },
    { export: async (call, done) => done(await take(call.request, call.metadata.getMap()), Buffer.alloc(0)) },
  );
  const credentials = tls
    ? grpc.ServerCredentials.createSsl(
        tls.ca ?? null,
        [{ private_key: tls.key, cert_chain: tls.cert }],
        !!tls.ca,
      )
    : grpc.ServerCredentials.createInsecure();
  const port = await new Promise((resolve, reject) =>
    server.bindAsync("127.0.0.1:0", credentials, (error, bound) => (error ? reject(error) : resolve(bound))),
  );
  onTestFinished(() => server.forceShutdown());
  return { ...view, url: `${tls ? "grpcs" : "grpc"}://127.0.0.1:${port}` };
}
