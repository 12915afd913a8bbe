import type { Send } from "../../gate/call.ts";
import { type Gate, mayBeModelCall } from "../../gate/gate.ts";
import { BudgetExceededError } from "../../run/budget-error.ts";
import { withoutLedgerEntries } from "../../telemetry/index.ts";
import { refuseFetch } from "./refusal-response.ts";
import { type FetchReply, Responses, replyOf } from "./responses.ts";

type Input = Parameters<typeof fetch>[0];

/** Marks a request that is past the gate, should another wrapper of `fetch` lead it to ours again. */
const GATED = Symbol.for("runledger.gated");

/** Where undici, and so Node's `fetch`, keeps its global dispatcher. */
const DISPATCHERS = [1, 2].map((version) => Symbol.for(`undici.globalDispatcher.${version}`));

/**
 * Puts the gate in front of a `fetch`.
 *
 * @param otherwise Sends what is no model call.
 */
export function gatedFetch(gate: Gate, inner: typeof fetch, otherwise = inner): typeof fetch {
  const responses = new Responses();

  async function post(input: Input, url: string, init: RequestInit | undefined, body: string) {
    const request = requestIn(input);
    const headers = new Headers(init?.headers ?? request?.headers);
    const signal = init?.signal ?? request?.signal;
    const call = gate.read({
      url,
      headers: Object.fromEntries(headers),
      body,
      signal,
      mocked: isMocked(init),
    });
    if (!call) return otherwise(input, init);

    const send: Send<FetchReply> = async (changes, signal) => {
      const sent: RequestInit = { ...init, signal, ...{ [GATED]: true } };
      const changed = changedHeaders(headers, changes.headers, changes.body !== undefined);
      if (changed) sent.headers = changed;
      if (changes.body !== undefined) sent.body = inKind(changes.body, init?.body);
      if (changes.url === url) return replyOf(await inner(input, sent));
      const { method = "POST", redirect } = request ?? {};
      return replyOf(
        await inner(changes.url, {
          method,
          redirect,
          body: inKind(body, init?.body),
          ...sent,
          headers: changed ?? headers,
        }),
      );
    };
    try {
      return responses.from(await gate.pass(call, send));
    } catch (error) {
      if (error instanceof BudgetExceededError) return refuseFetch(error, headers);
      throw error;
    }
  }

  /** A stream can be read only once, so one branch of it is read and the other is sent. */
  async function readAndPost(input: Input, url: string, init: RequestInit | undefined) {
    const given = init?.body;
    if (given === undefined || given === null)
      return post(input, url, init, (await requestIn(input)?.clone().text()) ?? "");
    if (!(Symbol.asyncIterator in Object(given)))
      return post(input, url, init, await new Response(given).text());
    const [read, sent] = (new Response(given).body as ReadableStream).tee();
    return post(input, url, { ...init, body: sent }, await new Response(read).text());
  }

  return (input, init) => {
    if (init && GATED in init) return inner(input, init);
    const request = requestIn(input);
    const url = request?.url ?? String(input);
    const method = (init?.method ?? request?.method ?? "GET").toUpperCase();
    const follow = gate.following(method, url, init?.signal ?? request?.signal);
    if (follow) return otherwise(input, init).then((response) => responses.from(follow(replyOf(response))));
    if (method !== "POST" || !mayBeModelCall(url)) return otherwise(input, init);
    return typeof init?.body === "string" ? post(input, url, init, init.body) : readAndPost(input, url, init);
  };
}

/** `fetch` takes a missing content type from the kind of body, so a new body must suggest the same one. */
const inKind = (body: string, original: RequestInit["body"]): string | Blob =>
  typeof original === "string"
    ? body
    : new Blob([body], { type: original instanceof Blob ? original.type : "" });

/** The `Request`, if the input is one. It is not told by its class, since undici's package and some servers have their own. */
export const requestIn = (input: Input): Request | undefined =>
  typeof input === "object" && input !== null && "url" in input ? input : undefined;

/** undici's `MockAgent` sends a request that it does not expect on to the network, so it must see the caller's own. */
function isMocked(init: RequestInit | undefined): boolean {
  const dispatchers = init?.dispatcher
    ? [init.dispatcher]
    : DISPATCHERS.map((key) => Reflect.get(globalThis, key));
  return dispatchers.some((dispatcher) => "assertNoPendingInterceptors" in Object(dispatcher));
}

/** Undefined if the headers can go as they are. */
function changedHeaders(
  headers: Headers,
  changes: Record<string, string> | undefined,
  newBody: boolean,
): Headers | undefined {
  const baggage = headers.get("baggage");
  const kept = baggage && withoutLedgerEntries(baggage);
  if (!changes && kept === baggage && !(newBody && headers.has("content-length"))) return undefined;
  const changed = new Headers(headers);
  for (const [name, value] of Object.entries(changes ?? {})) changed.set(name, value);
  if (kept) changed.set("baggage", kept);
  else changed.delete("baggage");
  if (newBody) changed.delete("content-length");
  return changed;
}
