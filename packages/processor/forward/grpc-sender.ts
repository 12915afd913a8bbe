import {
  type ClientHttp2Session,
  type ClientHttp2Stream,
  connect,
  type IncomingHttpHeaders,
} from "node:http2";
import { unescape as percentDecode } from "node:querystring";
import {
  decodeReply,
  decodeStatus,
  GRPC_CODE,
  GRPC_PATH,
  GRPC_PREFIX_BYTES,
  grpcPrefix,
  VIA_HEADER,
} from "../otlp/index.ts";
import type { Destination } from "./destination.ts";
import { collectReply, connectionFailure, httpFailure, type Outcome, type Sender } from "./sender.ts";

const RETRYABLE: number[] = [
  GRPC_CODE.cancelled,
  GRPC_CODE.deadlineExceeded,
  GRPC_CODE.aborted,
  GRPC_CODE.outOfRange,
];
/** The codes that are about a batch, so that sending it again cannot help. */
const REJECTIONS: number[] = [
  GRPC_CODE.invalidArgument,
  GRPC_CODE.alreadyExists,
  GRPC_CODE.failedPrecondition,
];

/** `answer` is the reply's headers and trailers together. */
function outcomeOf(answer: IncomingHttpHeaders, body: Buffer, error: Error | undefined): Outcome {
  if (answer["grpc-status"] === undefined) {
    const status = Number(answer[":status"] ?? 200);
    if (status !== 200) return httpFailure(status, "", answer["retry-after"]);
    return connectionFailure(error ?? new Error("the call ended with no status"));
  }
  const code = Number(answer["grpc-status"]);
  if (code === GRPC_CODE.ok) {
    return { kind: "delivered", ...decodeReply(body.subarray(GRPC_PREFIX_BYTES), "protobuf") };
  }
  const cause = `gRPC ${code} ${percentDecode(`${answer["grpc-message"] ?? ""}`).slice(0, 300)}`.trim();
  const { retryMs } = decodeStatus(Buffer.from(`${answer["grpc-status-details-bin"] ?? ""}`, "base64"));
  if (REJECTIONS.includes(code)) return { kind: "rejected", cause };
  const exhausted = code === GRPC_CODE.resourceExhausted;
  if (exhausted && retryMs === undefined) return { kind: "too_large", cause };
  return { kind: exhausted || RETRYABLE.includes(code) ? "retryable" : "unavailable", cause, retryMs };
}

/** This is apart from `send` so that its listeners, which live until a full collection, do not keep the body alive. */
function outcomeOfCall(
  call: ClientHttp2Stream,
  connection: ClientHttp2Session,
  timeoutMs: number,
): Promise<Outcome> {
  return new Promise((resolve) => {
    const answer: IncomingHttpHeaders = {};
    const reply = collectReply(call);
    let failure: Error | undefined;
    const finish = () => {
      clearTimeout(timer);
      resolve(outcomeOf(answer, reply(), failure));
      // A server may answer before it has read everything.
      if (!call.writableFinished) call.destroy();
    };
    // Silence may mean a dead connection, so the next attempt gets a new one.
    const timer = setTimeout(() => connection.destroy(new Error(`no answer in ${timeoutMs} ms`)), timeoutMs);
    call.on("response", (received) => Object.assign(answer, received));
    call.on("trailers", (received) => Object.assign(answer, received));
    call.on("error", (error) => {
      failure = error;
    });
    call.on("end", () => answer["grpc-status"] !== undefined && finish()).on("close", finish);
  });
}

export function grpcSender({ url, headers, gzip, tls, timeoutMs }: Destination): Sender {
  const fixedHeaders = {
    ...headers,
    ...(gzip && { "grpc-encoding": "gzip" }),
    ":method": "POST",
    ":path": GRPC_PATH,
    "content-type": "application/grpc",
    "grpc-timeout": `${Math.min(Math.ceil(timeoutMs), 99_999_999)}m`,
    te: "trailers",
  };
  let current: ClientHttp2Session | undefined;

  function session(): ClientHttp2Session {
    if (current && !current.closed && !current.destroyed) return current;
    // What waits to be written counts as the session's memory; the queue already bounds it.
    current = connect(url.origin, { ...tls, maxSessionMemory: 1024 });
    // Each call on a session that fails hears of it.
    return current.on("error", () => {});
  }

  return {
    async send({ body, via }) {
      try {
        const connection = session();
        const call = connection.request({ ...fixedHeaders, [VIA_HEADER]: via });
        const outcome = outcomeOfCall(call, connection, timeoutMs);
        call.cork();
        call.write(grpcPrefix(body.length, gzip));
        call.end(body);
        return outcome;
      } catch (error) {
        return connectionFailure(error as Error);
      }
    },
    close: () => current?.destroy(),
  };
}
