import type { IncomingMessage, ServerResponse } from "node:http";
import { GENERATION, underUsdCeiling } from "../../core/index.ts";
import {
  bodyOfBytes,
  countUnpriced,
  type Gate,
  type HttpCall,
  isUnpricedWork,
  mayBeModelCall,
  type Outcome,
  type Run,
  type Send,
} from "../../instrumentation/internal.ts";
import { budgetHeaders } from "../run/budget-headers.ts";
import { type Answer, deliver, deliverError } from "./deliver.ts";
import { forProvider } from "./headers.ts";
import type { ProviderClient, ProviderReply } from "./provider-client.ts";
import { Rejected } from "./rejected.ts";
import { readBody } from "./request-body.ts";
import type { FindRun, RequestRun } from "./request-run.ts";

/** A plain reply's headers wait this long for its body, so that they can say what the call has cost. */
const WHOLE_REPLY_MS = 1000;

const utf8 = new TextDecoder();

interface Incoming {
  gate: Gate;
  providers: ProviderClient;
  findRun: FindRun;
  /** The provider's address for the request. */
  url: string;
  request: IncomingMessage;
}

/** Answers one request of a client whose base URL is the gate. */
export async function serveRequest(incoming: Incoming, client: ServerResponse): Promise<void> {
  const left = new AbortController();
  client.once("close", () => client.writableFinished || left.abort());
  const proxied = new ProxiedRequest(incoming, left.signal);
  const ownHeaders = () => proxied.charged?.run && budgetHeaders(proxied.charged.run);
  let failed = true;
  try {
    const answer = await proxied.answer();
    failed = !(await deliver(answer, { client, left: left.signal, ownHeaders })) || answer.status >= 400;
  } catch (error) {
    incoming.request.resume();
    deliverError(client, error, ownHeaders());
  } finally {
    proxied.charged?.end(failed);
  }
}

/** One request on its way to the provider. */
class ProxiedRequest {
  /** Set once the request has turned out to be paid work. */
  charged: RequestRun | undefined;
  readonly #incoming: Incoming;
  readonly #signal: AbortSignal;

  constructor(incoming: Incoming, signal: AbortSignal) {
    this.#incoming = incoming;
    this.#signal = signal;
  }

  answer(): Promise<Answer> {
    const { url, request } = this.#incoming;
    if (request.headers.upgrade?.toLowerCase().includes("websocket"))
      throw new Rejected(
        426,
        "calls over a WebSocket cannot be held to a budget. Set the client to use HTTP",
      );
    return request.method === "POST" && mayBeModelCall(url) ? this.#throughGate() : this.#pastGate();
  }

  /** Pipes a request that is no model call. Its answer is read only if it may settle a background reply. */
  async #pastGate(): Promise<Answer> {
    const { gate, providers, url, request } = this.#incoming;
    const { method = "GET" } = request;
    const headers = forProvider(request.headers);
    const follow = gate.following(method, url, this.#signal);
    if (follow) headers["accept-encoding"] = "identity";
    else this.#admitUnpriced();
    const body = headers["content-length"] || request.headers["transfer-encoding"] ? request : undefined;
    const reply = await providers.send(url, { method, headers, body, signal: this.#signal });
    return follow ? answerOf(follow(reply), 0) : unchanged(reply);
  }

  async #throughGate(): Promise<Answer> {
    const { gate, providers, findRun, url, request } = this.#incoming;
    const body = await readBody(request);
    const headers = forProvider(request.headers);
    // The body goes on decompressed and perhaps changed, and the gate has to read the reply.
    delete headers["content-length"];
    delete headers["content-encoding"];
    headers["accept-encoding"] = "identity";
    const send: Send<ProviderReply> = (changes, signal) =>
      providers.send(changes.url, {
        method: "POST",
        headers: changes.headers ? { ...headers, ...changes.headers } : headers,
        body: changes.body ?? body,
        signal,
      });
    const call = gate.read({
      url,
      body: utf8.decode(body),
      // Only `set-cookie` can be a list, and nothing reads that.
      headers: request.headers as HttpCall["headers"],
      signal: this.#signal,
      labels: undefined,
      onRun: (run) => {
        charged.run = run;
      },
    });
    if (!call) {
      this.#admitUnpriced();
      return unchanged(await send({ url }, this.#signal));
    }

    const charged = findRun(call.request.model);
    this.charged = charged;
    call.labels = charged.labels;
    const outcome = await gate.runtime.telemetry.withContext(charged.context, () => gate.pass(call, send));
    return answerOf(outcome, call.request.stream ? 0 : WHOLE_REPLY_MS);
  }

  /** Paid work that has no price is turned away under a USD ceiling, and is otherwise counted as unpriced. */
  #admitUnpriced(): void {
    const { gate, findRun, url, request } = this.#incoming;
    const { method = "GET", headers } = request;
    if (!isUnpricedWork({ method, url, header: (name) => headers[name]?.toString(), toProvider: true }))
      return;
    this.charged = findRun(undefined);
    const { context, run } = this.charged;
    if (run && hasUsdCeiling(run))
      throw new Rejected(
        402,
        `calls to ${new URL(url).pathname} cannot be priced, so they cannot be held to a USD ceiling`,
      );
    gate.runtime.telemetry.withContext(context, () =>
      countUnpriced(gate.runtime, url, "cannot be priced, so it is counted as unpriced."),
    );
  }
}

/** Its own, or that of its lease. A tenant's limit is no ceiling of the run's. */
const hasUsdCeiling = ({ ledger }: Run): boolean =>
  underUsdCeiling({
    accounts: ledger
      .accountsFor({ kind: GENERATION })
      .filter(({ enforced, role }) => enforced && role !== "limit"),
  });

const unchanged = ({ status, headers, openBody }: ProviderReply): Answer => ({
  status,
  headers,
  body: openBody(),
});

/** @param waitMs How long the headers may wait for the body, unless that is withheld until it is checked. */
function answerOf(outcome: Outcome<ProviderReply>, waitMs: number): Answer {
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
  return { status, headers, body, waitMs: withheld ? Infinity : waitMs };
}
