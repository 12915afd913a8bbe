import type { Readable } from "node:stream";
import type { ExportReply, Payload } from "../otlp/index.ts";

/**
 * An attempt to repeat. `retryable`: no answer came, or the destination asked us to slow down.
 * `unavailable`: it answered with a status that is about itself, such as 401, 404 or 500.
 */
export interface Failure {
  kind: "retryable" | "unavailable";
  cause: string;
  /** How long the destination asked us to wait. */
  retryMs?: number | undefined;
}

export type Outcome =
  | ({ kind: "delivered" } & ExportReply)
  | (Failure & { kind: "retryable" })
  | (Failure & { kind: "unavailable" })
  | { kind: "too_large" | "rejected"; cause: string };

/** One protocol's way to make one attempt. `send` never fails: a failure is an outcome. */
export interface Sender {
  /** The body is compressed already, if the destination asks for that. */
  send(payload: Payload): Promise<Outcome>;
  close(): void;
}

/** Replies are a few bytes; one that runs on is cut here. */
const MAX_REPLY_BYTES = 65_536;

/** Drains a reply. The function returned gives its start. */
export function collectReply(stream: Readable): () => Buffer {
  const chunks: Buffer[] = [];
  let length = 0;
  stream.on("data", (chunk: Buffer) => {
    if (length < MAX_REPLY_BYTES) chunks.push(chunk);
    length += chunk.length;
  });
  return () => Buffer.concat(chunks);
}

/** A refused connection to a name with several addresses has a code and no message. */
export const connectionFailure = (error: NodeJS.ErrnoException): Outcome => ({
  kind: "retryable",
  cause: error.message || `${error.code}`,
});

/** The statuses that are about a batch, so that sending it again cannot help. 508 is a processor's own "loop". */
const REJECTIONS = [400, 409, 422, 508];

/** The outcome of an HTTP status other than a success. */
export function httpFailure(status: number, message: string, retryAfter: string | undefined): Outcome {
  const cause = `HTTP ${status} ${message.slice(0, 300)}`.trim();
  if (status === 413) return { kind: "too_large", cause };
  if (REJECTIONS.includes(status)) return { kind: "rejected", cause };
  const retryMs = Number(retryAfter) * 1000 || Date.parse(retryAfter ?? "") - Date.now();
  const kind = status === 429 || status === 408 ? "retryable" : "unavailable";
  return { kind, cause, retryMs: retryMs > 0 ? retryMs : undefined };
}
