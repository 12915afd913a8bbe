import type { IncomingMessage, ServerResponse } from "node:http";
import { USD } from "../../core/index.ts";
import {
  bodyOfBytes,
  countUnpriced,
  isUnpricedWork,
  mayBeModelCall,
  type Outcome,
  type Send,
} from "../../instrumentation/internal.ts";
import { figuresOf } from "../run/figures.ts";
import { type Answer, deliver, deliverError } from "./deliver.ts";
import { type ForwardedReply, forward } from "./forward.ts";
import { Rejected, readBody } from "./request-body.ts";
import type { Site, Visit } from "./site.ts";

/** A plain reply's headers wait this long for its body, so that they can say what the call has cost. */
const WHOLE_REPLY_MS = 1000;

/** Answers one request of a client whose base URL is the gate, by way of the provider at `url`. */
export async function serveRequest(
  site: Site,
  url: string,
  request: IncomingMessage,
  client: ServerResponse,
) {
  const left = new AbortController();
  client.once("close", () => client.writableFinished || left.abort());
  const exchange = new Exchange(site, url, request, left.signal);
  const added = () => exchange.visit?.run && figuresOf(exchange.visit.run);
  let failed = true;
  try {
    const answer = await exchange.answer();
    failed = !(await deliver(answer, { client, left: left.signal, added })) || answer.status >= 400;
  } catch (error) {
    request.resume();
    deliverError(client, error, added());
  } finally {
    exchange.visit?.end(failed);
  }
}

const asItIs = (reply: ForwardedReply): Answer => ({ ...reply, body: reply.openBody() });

class Exchange {
  /** Set once the request has turned out to be paid work. */
  visit: Visit | undefined;
  readonly #site: Site;
  readonly #url: string;
  readonly #request: IncomingMessage;
  readonly #signal: AbortSignal;

  constructor(site: Site, url: string, request: IncomingMessage, signal: AbortSignal) {
    this.#site = site;
    this.#url = url;
    this.#request = request;
    this.#signal = signal;
  }

  async answer(): Promise<Answer> {
    const [url, request, signal] = [this.#url, this.#request, this.#signal];
    const { method = "GET", headers } = request;
    if (headers.upgrade?.toLowerCase().includes("websocket"))
      throw new Rejected(
        426,
        "calls over a WebSocket cannot be held to a budget. Set the client to use HTTP",
      );
    if (method === "POST" && mayBeModelCall(url)) return this.#throughGate(await readBody(request));

    const follow = this.#site.gate.following(method, url, signal);
    if (!follow) this.#admitUnread();
    const sent = follow ? { ...headers, "accept-encoding": "identity" } : headers;
    const reply = await forward(url, { method, headers: sent, body: request, signal });
    return follow ? answerOf(follow(reply), false) : asItIs(reply);
  }

  async #throughGate(body: Buffer): Promise<Answer> {
    const { gate } = this.#site;
    const [url, signal] = [this.#url, this.#signal];
    // Of a request's headers only `set-cookie` can be a list.
    const headers = {
      ...this.#request.headers,
      "set-cookie": undefined,
      "content-encoding": undefined,
      "accept-encoding": "identity",
    };
    const send: Send<ForwardedReply> = (changes, signal) =>
      forward(changes.url, {
        method: "POST",
        headers: { ...headers, ...changes.headers },
        body: changes.body ?? body,
        signal,
      });
    const call = gate.read({ url, body: new TextDecoder().decode(body), headers, signal });
    if (!call) {
      this.#admitUnread();
      return asItIs(await send({ url }, signal));
    }

    const visit = this.#site.visit(call.request.model);
    this.visit = visit;
    call.labels = visit.labels;
    call.onRun = (run) => {
      visit.run = run;
    };
    const outcome = await gate.runtime.telemetry.withContext(visit.context, () => gate.pass(call, send));
    return answerOf(outcome, !call.request.stream);
  }

  /** Paid work that has no price is turned away under a USD ceiling, and is otherwise counted as unpriced. */
  #admitUnread(): void {
    const url = this.#url;
    const { method = "GET", headers } = this.#request;
    if (!isUnpricedWork({ method, url, header: (name) => headers[name]?.toString(), toProvider: true }))
      return;
    const { runtime } = this.#site.gate;
    this.visit = this.#site.visit(undefined);
    const { context, run } = this.visit;
    if (run?.ledger.enforced && run.ledger.account.limit[USD] !== Infinity)
      throw new Rejected(
        402,
        `calls to ${new URL(url).pathname} cannot be priced, so they cannot be held to a USD ceiling`,
      );
    runtime.telemetry.withContext(context, () =>
      countUnpriced(runtime, url, "cannot be priced, so it is counted as unpriced."),
    );
  }
}

function answerOf(outcome: Outcome<ForwardedReply>, waits: boolean): Answer {
  if (outcome.type === "answer")
    return { status: 200, headers: { "content-type": outcome.contentType }, body: bodyOfBytes(outcome.body) };
  const { reply, withheld, resized, body = reply.openBody() } = outcome;
  const { status, headers } = reply;
  if (status >= 300 && status < 400) {
    body?.cancel();
    throw new Rejected(
      400,
      `the provider redirects to ${reply.header("location")}, which would lead round the gate. Name that address in the base URL`,
    );
  }
  if (resized) delete headers["content-length"];
  return { status, headers, body, waitMs: withheld ? Infinity : waits ? WHOLE_REPLY_MS : 0 };
}
