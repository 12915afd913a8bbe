import { BudgetExceededError } from "../budget-error.ts";
import { fetchWithLease } from "../swarm/over-fetch.ts";
import { withoutLedgerEntries } from "../telemetry/index.ts";
import { isStainless } from "./client.ts";
import { endpointOf } from "./endpoint.ts";
import { gate, type Send } from "./gate.ts";
import { refusalResponse } from "./refusal-response.ts";
import { whileGated } from "./ungated.ts";

type Input = Parameters<typeof fetch>[0];

let wrapped: typeof fetch | undefined;
let isOpen = false;

/** Marks a request that is past the gate, should another wrapper of `fetch` lead it to ours again. */
const GATED = Symbol.for("runledger.gated");

/** Puts the gate in front of the global `fetch`. It lets everything through until `openGate`. */
export function wrapFetch(): void {
  if (globalThis.fetch === wrapped) return;
  const inner = globalThis.fetch;
  wrapped = function fetch(input, init) {
    if (!isOpen || (init && GATED in init)) return inner(input, init);
    const request = input instanceof Request ? input : undefined;
    const url = request?.url ?? String(input);
    const isPost = (init?.method ?? request?.method)?.toUpperCase() === "POST";
    if (!isPost || !endpointOf(url).format)
      return fetchWithLease(inner, input, url, init) ?? inner(input, init);
    const body = init?.body;
    return typeof body === "string"
      ? gatedFetch(inner, input, url, init, body)
      : readFirst(inner, input, url, init);
  };
  globalThis.fetch = Object.assign(wrapped, inner);
}

export function openGate(): void {
  if (!wrapped) wrapFetch();
  isOpen = true;
}

/** Reading a clone leaves the original to be sent as it is, whatever kind of body it has. */
async function readFirst(
  inner: typeof fetch,
  input: Input,
  url: string,
  init: RequestInit | undefined,
): Promise<Response> {
  const request = new Request(input, init);
  const rest = init && { ...init, body: undefined, headers: undefined };
  return gatedFetch(inner, request, url, rest, await request.clone().text());
}

async function gatedFetch(
  inner: typeof fetch,
  input: Input,
  url: string,
  init: RequestInit | undefined,
  body: string,
): Promise<Response> {
  const request = input instanceof Request ? input : undefined;
  const given = init?.headers ?? request?.headers;
  const headers = given instanceof Headers ? given : new Headers(given);
  const header = (name: string) => headers.get(name) ?? undefined;

  const send: Send = (changes, signal) => {
    const sent: RequestInit = Object.assign({ [GATED]: true as const }, init);
    sent.signal = signal;
    const changed = changedHeaders(headers, changes.headers, changes.body !== undefined);
    if (changed) sent.headers = changed;
    if (changes.body !== undefined) sent.body = changes.body;
    const target = changes.url && request ? new Request(changes.url, request) : (changes.url ?? input);
    return whileGated(changes.url ?? url, () => inner(target, sent));
  };
  const otherwise = () => fetchWithLease(inner, input, url, init);
  const wire = { url, header, body, signal: init?.signal ?? request?.signal, otherwise };
  try {
    return await gate(wire, send);
  } catch (error) {
    // These SDKs take any error from `fetch` for a broken connection, and retry.
    if (error instanceof BudgetExceededError && isStainless(wire)) return refusalResponse(error);
    throw error;
  }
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
