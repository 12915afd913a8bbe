import { once } from "node:events";
import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import {
  type Body,
  BudgetExceededError,
  bodyOfBytes,
  paymentRequired,
} from "../../instrumentation/internal.ts";
import { Rejected } from "./request-body.ts";

/** What a client is sent. */
export interface Answer {
  status: number;
  headers: OutgoingHttpHeaders;
  body: Body | undefined;
}

function describe(error: unknown): { status: number; headers: OutgoingHttpHeaders; body: string } {
  if (error instanceof BudgetExceededError) return paymentRequired(error);
  const rejected = error instanceof Rejected;
  const { message, code } = error as NodeJS.ErrnoException;
  const cause = rejected ? message : `the call to the provider failed (${message || code})`;
  return {
    status: rejected ? error.status : 502,
    headers: { "content-type": "application/json" },
    body: JSON.stringify({
      type: "error",
      error: { type: "runledger_error", message: `runledger exec: ${cause}.` },
    }),
  };
}

export function errorAnswer(error: unknown): Answer {
  const { body, ...head } = describe(error);
  return { ...head, body: bodyOfBytes(body) };
}

/** @param left Aborts when the client has gone. */
export async function deliver({ status, headers, body }: Answer, client: ServerResponse, left: AbortSignal) {
  client.writeHead(status, headers);
  // The headers go with the first bytes if those are here, and do not wait for them if not.
  const flushing = setImmediate(() => client.flushHeaders());
  try {
    for (let chunk = await body?.read(); chunk; chunk = await body?.read()) {
      clearImmediate(flushing);
      left.throwIfAborted();
      if (!client.write(chunk)) await once(client, "drain", { signal: left });
    }
    client.end();
  } catch (error) {
    body?.cancel(error);
    // SDKs raise an error event. Other clients see that the connection broke, and so take no half reply for whole.
    const isStream = String(headers["content-type"]).includes("event-stream");
    client.write(isStream ? `\n\nevent: error\ndata: ${describe(error).body}\n\n` : "", () =>
      client.destroy(),
    );
  } finally {
    clearImmediate(flushing);
  }
}
