import type { IncomingMessage, ServerResponse } from "node:http";
import { USD } from "../../core/index.ts";
import {
  begun,
  bodyOfBytes,
  countUnpriced,
  type Gate,
  isUnpricedWork,
  LOOPBACK,
  mayBeModelCall,
  type Routes,
  type Run,
  type Send,
  upstreamOf,
} from "../../instrumentation/internal.ts";
import { type Answer, deliver, errorAnswer } from "./deliver.ts";
import { type ForwardedReply, forward } from "./forward.ts";
import { Rejected, readBody } from "./request-body.ts";

export interface Serving {
  gate: Gate;
  run: Run;
  routes: Routes;
}

/** Answers one request of a client whose base URL is the gate. */
export async function serveRequest(
  serving: Serving,
  request: IncomingMessage,
  client: ServerResponse,
): Promise<void> {
  const { gate, run, routes } = serving;
  const left = new AbortController();
  client.once("close", () => client.writableFinished || left.abort());
  const url = upstreamOf(`http://${LOOPBACK}:${routes.port}${request.url}`, routes);
  let answer: Answer;
  try {
    if (!url)
      throw new Rejected(404, "this path leads to no provider. Use a base URL from the environment as it is");
    answer = await gate.runtime.inScope(
      { run },
      () => respond(serving, url, request, left.signal),
      run.context,
    );
  } catch (error) {
    answer = errorAnswer(error);
    request.resume();
  }
  await deliver(answer, client, left.signal);
}

const asItIs = (reply: ForwardedReply): Answer => ({ ...reply, body: reply.openBody() });

async function respond(
  { gate, run }: Serving,
  url: string,
  request: IncomingMessage,
  signal: AbortSignal,
): Promise<Answer> {
  const { method = "GET", headers } = request;
  if (headers.upgrade?.toLowerCase().includes("websocket")) {
    throw new Rejected(426, "calls over a WebSocket cannot be held to a budget. Set the client to use HTTP");
  }
  if (method === "POST" && mayBeModelCall(url)) return passGate(gate, run, url, request, signal);

  const follow = gate.following(method, url, signal);
  if (follow) {
    const plain = { ...headers, "accept-encoding": "identity" };
    const { reply, body } = follow(await forward(url, { method, headers: plain, body: request, signal }));
    return body ? { ...reply, body } : asItIs(reply);
  }

  admitUnread(gate, run, url, request);
  return asItIs(await forward(url, { method, headers, body: request, signal }));
}

/** Paid work that has no price is turned away under a USD ceiling, and is otherwise counted as unpriced. */
function admitUnread(
  gate: Gate,
  { ledger }: Run,
  url: string,
  { method = "GET", headers }: IncomingMessage,
): void {
  if (!isUnpricedWork({ method, url, header: (name) => headers[name]?.toString(), toProvider: true })) return;
  const { pathname } = new URL(url);
  if (ledger.enforced && ledger.account.limit[USD] !== Infinity)
    throw new Rejected(402, `calls to ${pathname} cannot be priced, so they cannot be held to a USD ceiling`);
  countUnpriced(gate.runtime, url, "cannot be priced, so it is counted as unpriced.");
}

async function passGate(
  gate: Gate,
  run: Run,
  url: string,
  request: IncomingMessage,
  signal: AbortSignal,
): Promise<Answer> {
  const body = await readBody(request);
  const headers = { ...request.headers, "content-encoding": undefined, "accept-encoding": "identity" };
  const send: Send<ForwardedReply> = (changes, signal) =>
    forward(changes.url, {
      method: "POST",
      headers: { ...headers, ...changes.headers },
      body: changes.body ?? body,
      signal,
    });
  // Of a request's headers only `set-cookie` can be a list.
  const call = gate.read({
    url,
    body: new TextDecoder().decode(body),
    headers: { ...headers, "set-cookie": undefined },
    signal,
  });
  if (!call) {
    admitUnread(gate, run, url, request);
    return asItIs(await send({ url }, signal));
  }

  const outcome = await gate.pass(call, send);
  if (outcome.type === "answer")
    return { status: 200, headers: { "content-type": outcome.contentType }, body: bodyOfBytes(outcome.body) };
  const { reply, withheld, resized, body: relayed = reply.openBody() } = outcome;
  if (reply.status >= 300 && reply.status < 400) {
    relayed?.cancel();
    throw new Rejected(
      400,
      `the provider redirects to ${reply.header("location")}, which would lead round the gate. Name that address in the base URL`,
    );
  }
  if (resized) delete reply.headers["content-length"];
  return { ...reply, body: relayed && withheld ? await begun(relayed) : relayed };
}
