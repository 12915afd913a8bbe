import { once } from "node:events";
import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import { type Body, BudgetExceededError, paymentRequired } from "../../instrumentation/internal.ts";
import { Rejected } from "./rejected.ts";

/** What a client is sent. */
export interface Answer {
  status: number;
  headers: OutgoingHttpHeaders;
  body: Body | undefined;
  /** How long the headers may wait for the whole body. By default they go at once. */
  waitMs?: number;
}

interface Delivery {
  client: ServerResponse;
  /** Aborts when the client has gone. */
  left: AbortSignal;
  /** Headers of ours, as they stand when the others are sent. */
  ownHeaders(): OutgoingHttpHeaders | undefined;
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
      error: { type: "runledger_error", message: `Runledger: ${cause}.` },
    }),
  };
}

export function deliverError(client: ServerResponse, error: unknown, ownHeaders?: OutgoingHttpHeaders): void {
  const { status, headers, body } = describe(error);
  client
    .writeHead(status, { ...headers, ...ownHeaders, "content-length": Buffer.byteLength(body) })
    .end(body);
}

/** Sends an answer as it comes. False if it broke off. */
export async function deliver(answer: Answer, { client, left, ownHeaders }: Delivery): Promise<boolean> {
  const { status, headers, body, waitMs = 0 } = answer;
  const gathered: Uint8Array[] = [];
  const writeHead = () => client.writeHead(status, Object.assign(headers, ownHeaders()));
  const start = () => {
    if (client.headersSent) return;
    writeHead();
    if (gathered.length > 0) client.write(Buffer.concat(gathered.splice(0)));
    else client.flushHeaders();
  };
  const timer = waitMs === Infinity ? undefined : setTimeout(start, waitMs);
  try {
    for (let chunk = await body?.read(); chunk; chunk = await body?.read()) {
      left.throwIfAborted();
      if (!client.headersSent) gathered.push(chunk);
      else if (!client.write(chunk)) await once(client, "drain", { signal: left });
      if (waitMs === 0) start();
    }
    const whole = Buffer.concat(gathered);
    if (!client.headersSent) {
      headers["content-length"] ??= whole.length;
      writeHead();
    }
    client.end(whole);
    return true;
  } catch (error) {
    body?.cancel(error);
    if (client.headersSent) breakOff(client, headers, error);
    else deliverError(client, error, ownHeaders());
    return false;
  } finally {
    clearTimeout(timer);
  }
}

/** Ends a reply that has begun. SDKs throw at the error event, and other clients see the connection break. */
function breakOff(client: ServerResponse, headers: OutgoingHttpHeaders, error: unknown): void {
  const isStream = String(headers["content-type"]).includes("event-stream");
  client.write(isStream ? `\n\nevent: error\ndata: ${describe(error).body}\n\n` : "", () => client.destroy());
}
