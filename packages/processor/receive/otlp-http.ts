import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { CONTENT_TYPES, encodeReply, encodeStatus, HTTP_PATH, type Payload } from "../otlp/index.ts";
import { isGzip, type Receiver } from "./receiver.ts";
import { type RefusalReason, RefusedBatch } from "./refused-batch.ts";

const ENCODINGS = new Map<string, Payload["encoding"]>([
  [CONTENT_TYPES.protobuf, "protobuf"],
  ["application/protobuf", "protobuf"],
  [CONTENT_TYPES.json, "json"],
]);

const REFUSAL_HEADERS: Partial<Record<RefusalReason, OutgoingHttpHeaders>> = {
  unauthenticated: { "www-authenticate": "Bearer" },
  wrong_method: { allow: "POST" },
  too_slow: { connection: "close" },
  stopping: { connection: "close" },
};

/** The request's path, without its query. */
export const pathOf = (request: IncomingMessage): string => (request.url ?? "/").split("?", 1)[0] as string;

/** Answers one OTLP/HTTP request, in the encoding that it came in. */
export async function receiveHttp(receiver: Receiver, request: IncomingMessage, response: ServerResponse) {
  const contentType = request.headers["content-type"] ?? "";
  const encoding = ENCODINGS.get(contentType.replace(/\s*;.*/, "").toLowerCase());
  const result = await receiver.receive(request, request.headers, () => {
    if (pathOf(request) !== HTTP_PATH) {
      throw new RefusedBatch(
        "not_found",
        `Nothing is at ${pathOf(request)}. Only traces are taken, at ${HTTP_PATH}.`,
      );
    }
    if (request.method !== "POST") throw new RefusedBatch("wrong_method", `${HTTP_PATH} takes only POST.`);
    if (!encoding) {
      const known = Object.values(CONTENT_TYPES).join(" or ");
      throw new RefusedBatch(
        "unsupported",
        `The Content-Type "${contentType}" is not supported. Use ${known}.`,
      );
    }
    const compressed = isGzip(request.headers["content-encoding"]);
    return { encoding, unwrap: (message) => ({ message, compressed }) };
  });

  const answerIn = encoding ?? "json";
  const refused = result instanceof RefusedBatch;
  const body = refused ? encodeStatus(result.status, answerIn) : encodeReply(result, answerIn);
  const headers: OutgoingHttpHeaders = {
    "content-type": CONTENT_TYPES[answerIn],
    "content-length": body.length,
  };
  if (refused) {
    const { retryMs } = result.status;
    Object.assign(headers, REFUSAL_HEADERS[result.reason], retryMs && { "retry-after": retryMs / 1000 });
  }
  response.writeHead(refused ? result.httpStatus : 200, headers).end(body);
}
