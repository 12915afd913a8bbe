import { Readable } from "node:stream";
import { type Body, begun, bodyOfBytes, bodyOfReadable, readableOf } from "../../gate/body.ts";
import type { HttpReply, Outcome } from "../../gate/call.ts";

/** A response as the AWS SDK's transports give it. */
export interface SdkResponse {
  statusCode: number;
  headers: Record<string, string>;
  body: unknown;
}

export interface SdkReply extends HttpReply {
  response: SdkResponse;
}

export function replyOf(response: SdkResponse, signal: AbortSignal | undefined): SdkReply {
  const openBody = (): Body | undefined => {
    const { body } = response;
    if (body instanceof Uint8Array) return bodyOfBytes(body);
    if (!(body instanceof Readable)) return undefined;
    const { read, cancel } = bodyOfReadable(body);
    // The SDK ends an aborted HTTP/2 stream as if it were complete.
    return { read: async () => (await read()) ?? void signal?.throwIfAborted(), cancel };
  };
  return { response, status: response.statusCode, header: (name) => response.headers[name], openBody };
}

/** What the gate gives, for the SDK to parse. A refusal is thrown here, since the parser would add to its message. */
export async function responseOf(outcome: Outcome<SdkReply>): Promise<SdkResponse> {
  if (outcome.type === "answer") {
    const headers = { "content-type": outcome.contentType };
    return { statusCode: 200, headers, body: readableOf(bodyOfBytes(outcome.body)) };
  }
  const { reply, body, withheld } = outcome;
  return body
    ? Object.assign(reply.response, { body: readableOf(withheld ? await begun(body) : body) })
    : reply.response;
}
