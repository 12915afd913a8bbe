import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { bodyOfBytes, bodyOfReadable } from "../../gate/body.ts";
import type { HttpReply, Send } from "../../gate/call.ts";
import { type Gate, mayBeModelCall } from "../../gate/gate.ts";
import { paymentRequired } from "../../gate/payment-required.ts";
import { Sending } from "../../gate/sending.ts";
import { BudgetExceededError } from "../../run/budget-error.ts";
import { withoutLedgerEntries } from "../../telemetry/index.ts";
import { headersIn } from "./headers.ts";
import { type Handler, Receiver, type ReplyHeaders } from "./receiver.ts";

/** Marks a request that has been seen, since an agent hands it to a pool, and a pool to a client. */
const SEEN = Symbol("runledger.seen");

interface Options {
  origin?: string | URL;
  path: string;
  method: string;
  headers?: unknown;
  body?: unknown;
  [SEEN]?: true;
}

export type Dispatch = (this: Dispatcher, options: Options, handler: Handler) => boolean;

export interface Dispatcher {
  dispatch: Dispatch;
  request(options: object): Promise<{ statusCode: number; headers: ReplyHeaders; body: Readable }>;
}

type DispatchedReply = HttpReply & { headers: ReplyHeaders };

/** Puts the gate in front of undici's dispatchers, for `request`, `stream` and a `fetch` that we could not wrap. */
export class DispatchGate {
  readonly #gate: Gate;
  readonly #isOn: () => boolean;
  /** Those of the requests that the gate is sending which came to it here. */
  readonly #own = new Sending();

  constructor(gate: Gate, isOn: () => boolean) {
    this.#gate = gate;
    this.#isOn = isOn;
  }

  /** @param request undici's, which Node's own dispatchers lack. */
  wrap(dispatch: Dispatch, request: Dispatcher["request"]): Dispatch {
    const self = this;
    return function (options, handler) {
      if (options?.method !== "POST" || options[SEEN] || !handler || !self.#isOn())
        return dispatch.call(this, options, handler);
      const url = `${originOf(this, options)}${options.path}`;
      if (!mayBeModelCall(url)) return dispatch.call(this, options, handler);
      const seen: Options = { ...options, [SEEN]: true };
      if (!canBeRead(options.body) || self.#isPastGate(url, options))
        return dispatch.call(this, seen, handler);
      const receiver = new Receiver(handler);
      const inner = { dispatch: dispatch.bind(this), request };
      self.#pass(inner, url, seen, receiver).catch((error) => receiver.fail(error));
      return true;
    };
  }

  /** A gated `fetch` sends through a dispatcher too. Every `fetch` of undici's, and nothing else, sets that header. */
  #isPastGate(url: string, { headers }: Options): boolean {
    const { pathname } = new URL(url);
    const { sending } = this.#gate;
    const byFetch = sending.to(pathname) - this.#own.to(pathname);
    return sending.here || (byFetch > 0 && "sec-fetch-mode" in headersIn(headers));
  }

  async #pass(inner: Dispatcher, url: string, options: Options, receiver: Receiver): Promise<void> {
    receiver.start();
    const { signal } = receiver;
    const headers = headersIn(options.headers);
    const bytes = await bytesOf(options.body);
    const request = (changes: object) =>
      requestThrough(inner, { ...options, body: bytes, signal, ...changes });
    const call = this.#gate.read({ url, headers, body: bytes.toString(), signal });
    if (!call) {
      const reply = await request({ headers });
      return receiver.receive(reply.status, reply.headers, reply.openBody());
    }

    const send: Send<DispatchedReply> = (changes, signal) => {
      const { origin, pathname, search } = new URL(changes.url);
      const own = {
        baggage: (headers.baggage && withoutLedgerEntries(headers.baggage)) || undefined,
        "content-length": undefined,
        // A dispatcher does not decompress, and the gate has to read the reply.
        "accept-encoding": "identity",
      };
      const sent = headersIn({ ...headers, ...changes.headers, ...own });
      const moved = changes.url === url ? {} : { origin, path: pathname + search };
      return this.#own.during(pathname, () =>
        request({ ...moved, headers: sent, body: changes.body ?? bytes, signal }),
      );
    };
    try {
      const outcome = await this.#gate.pass(call, send);
      if (outcome.type === "answer")
        return await receiver.receive(
          200,
          { "content-type": outcome.contentType },
          bodyOfBytes(outcome.body),
        );
      const { reply, resized, body = reply.openBody() } = outcome;
      if (resized) delete reply.headers["content-length"];
      return receiver.receive(reply.status, reply.headers, body);
    } catch (error) {
      // SDKs that Stainless generates take any error for a broken connection, and retry.
      if (!(error instanceof BudgetExceededError && "x-stainless-lang" in headers)) throw error;
      const { status, headers: head, body } = paymentRequired(error);
      return receiver.receive(status, head, bodyOfBytes(body));
    }
  }
}

/** A client or a pool has its origin under a private symbol, and its requests need not name it. */
function originOf(dispatcher: Dispatcher, { origin }: Options): string {
  const key = origin
    ? undefined
    : Object.getOwnPropertySymbols(dispatcher).find((each) => each.description === "url");
  return String(key ? Reflect.get(dispatcher, key) : origin).replace(/\/$/, "");
}

const canBeRead = (body: unknown): boolean =>
  typeof body === "string" || body instanceof Uint8Array || Symbol.asyncIterator in Object(body);

const bytesOf = async (body: unknown): Promise<Buffer> =>
  Symbol.asyncIterator in Object(body) ? buffer(body as Readable) : Buffer.from(body as string);

async function requestThrough(dispatcher: Dispatcher, options: object): Promise<DispatchedReply> {
  // These are the business of the caller's own handler.
  const plain = { ...options, responseHeaders: undefined, throwOnError: undefined };
  const { statusCode: status, headers, body } = await dispatcher.request(plain);
  // A body that nobody has opened yet must not take the process down when it is aborted.
  body.on("error", () => {});
  return {
    status,
    headers,
    header: (name) => headers[name]?.toString(),
    openBody: () => bodyOfReadable(body),
  };
}
