import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { USD } from "../../core/index.ts";
import { BudgetExceededError } from "../budget-error.ts";
import { UNPRICEABLE } from "../formats/index.ts";
import { endpointOf } from "../gate/endpoint.ts";
import { gate, type Send } from "../gate/gate.ts";
import { sourceOf } from "../gate/light-response.ts";
import { paymentRequired } from "../gate/refusal-response.ts";
import { whileGated } from "../gate/ungated.ts";
import type { Run } from "../runs/run.ts";
import { inScope } from "../runs/scope.ts";
import { forward } from "./forward.ts";
import { Rejected, readBody } from "./request-body.ts";
import { LOOPBACK, type Routes, upstreamOf } from "./routes.ts";

/** Answers one request of a client whose base URL is the gate. */
export async function serveRequest(
  run: Run,
  routes: Routes,
  request: IncomingMessage,
  client: ServerResponse,
): Promise<void> {
  const left = new AbortController();
  client.once("close", () => client.writableFinished || left.abort());
  const url = upstreamOf(`http://${LOOPBACK}:${routes.port}${request.url}`, routes);
  let response: Response;
  try {
    if (!url)
      throw new Rejected(404, "this path leads to no provider. Use a base URL from the environment as it is");
    response = await inScope({ run }, () => respond(run, url, request, left.signal), run.context);
  } catch (error) {
    response = errorResponse(error);
    request.resume();
  }
  await deliver(response, client, left.signal);
}

async function respond(
  { ledger }: Run,
  url: string,
  request: IncomingMessage,
  signal: AbortSignal,
): Promise<Response> {
  const { method = "GET", headers } = request;
  const { path, format } = endpointOf(url);
  if (headers.upgrade?.toLowerCase().includes("websocket")) {
    throw new Rejected(426, "calls over a WebSocket cannot be held to a budget. Set the client to use HTTP");
  }
  if (method !== "POST" || !format) {
    if (
      method === "POST" &&
      UNPRICEABLE.test(path) &&
      ledger.enforced &&
      ledger.account.limit[USD] !== Infinity
    ) {
      throw new Rejected(402, `calls to ${path} cannot be priced, so they cannot be held to a USD ceiling`);
    }
    return forward(url, { method, headers, body: request, signal });
  }

  const body = await readBody(request);
  const send: Send = (changes, signal) => {
    const to = changes.url ?? url;
    const plain = {
      ...headers,
      ...changes.headers,
      "content-encoding": undefined,
      "accept-encoding": "identity",
    };
    return whileGated(to, () => forward(to, { method, headers: plain, body: changes.body ?? body, signal }));
  };
  const response = await gate({ url, body, header: (name) => headers[name]?.toString(), signal }, send);
  // Events may have been taken out of a stream.
  response.headers.delete("content-length");
  if (response.status < 300 || response.status >= 400) return response;
  await response.body?.cancel();
  throw new Rejected(
    400,
    `the provider redirects to ${response.headers.get("location")}, which would lead round the gate. Name that address in the base URL`,
  );
}

function errorResponse(error: unknown): Response {
  if (error instanceof BudgetExceededError) return paymentRequired(error);
  const rejected = error instanceof Rejected;
  const { message, code } = error as NodeJS.ErrnoException;
  const cause = rejected ? message : `the call to the provider failed (${message || code})`;
  const body = { type: "error", error: { type: "runledger_error", message: `runledger exec: ${cause}.` } };
  return Response.json(body, { status: rejected ? error.status : 502 });
}

async function deliver(response: Response, client: ServerResponse, left: AbortSignal): Promise<void> {
  const { status, headers } = response;
  const body = sourceOf(response);
  if (body instanceof Uint8Array)
    return void client.writeHead(status, [...headers, ["content-length", body.length]].flat()).end(body);
  const isStream = headers.get("content-type")?.includes("event-stream");
  client.writeHead(status, [...headers].flat());
  if (isStream) client.flushHeaders();
  try {
    for await (const chunk of body ?? []) {
      left.throwIfAborted();
      if (!client.write(chunk)) await once(client, "drain", { signal: left });
    }
    client.end();
  } catch (error) {
    // SDKs raise an error event. Other clients see that the connection broke, and so take no half reply for whole.
    const event = isStream ? `\n\nevent: error\ndata: ${await errorResponse(error).text()}\n\n` : "";
    client.write(event, () => client.destroy());
  }
}
