import type { IncomingHttpHeaders, ServerHttp2Stream } from "node:http2";
import { encodeReply, encodeStatus, GRPC_CODE, GRPC_PATH, grpcMessage, grpcPrefix } from "../otlp/index.ts";
import { type Framing, isGzip, type Receiver } from "./receiver.ts";
import { RefusedBatch } from "./refused-batch.ts";

const HEADERS = {
  ":status": 200,
  "content-type": "application/grpc",
  "grpc-accept-encoding": "identity,gzip",
};

function framing(headers: IncomingHttpHeaders): Framing {
  if (headers[":path"] !== GRPC_PATH) {
    throw new RefusedBatch("not_found", `There is no method ${headers[":path"]}. Only traces are taken.`);
  }
  const gzip = isGzip(headers["grpc-encoding"]);
  return {
    encoding: "protobuf",
    unwrap(bytes) {
      const call = grpcMessage(bytes);
      if (!call)
        throw new RefusedBatch("malformed", `The call's ${bytes.length} bytes are not one gRPC message.`);
      if (call.compressed && !gzip)
        throw new RefusedBatch("malformed", "A compressed message needs grpc-encoding.");
      return call;
    },
  };
}

/** Answers one call of `TraceService/Export`. */
export async function receiveGrpc(
  receiver: Receiver,
  stream: ServerHttp2Stream,
  headers: IncomingHttpHeaders,
) {
  // A stream that fails also closes, which is where the failure is handled.
  stream.on("error", () => {});
  if (!/^application\/grpc(\+proto)?(;|$)/.test(headers["content-type"] ?? "")) {
    stream.respond({ ":status": 415 }, { endStream: true });
    return;
  }
  const result = await receiver.receive(stream, headers, () => framing(headers));
  if (stream.closed || stream.destroyed) return;

  if (result instanceof RefusedBatch) {
    const trailers = {
      "grpc-status": result.status.code,
      "grpc-message": encodeURI(result.message.replace(/[^ -~]/g, "?")).replaceAll("%20", " "),
      "grpc-status-details-bin": encodeStatus(result.status, "protobuf").toString("base64"),
    };
    stream.respond({ ...HEADERS, ...trailers }, { endStream: true });
    // Tells a sender that is still writing to stop.
    if (!stream.readableEnded) stream.close();
    return;
  }
  const reply = encodeReply(result, "protobuf");
  stream.respond(HEADERS, { waitForTrailers: true });
  stream.once("wantTrailers", () => stream.sendTrailers({ "grpc-status": GRPC_CODE.ok }));
  stream.end(Buffer.concat([grpcPrefix(reply.length, false), reply]));
}
