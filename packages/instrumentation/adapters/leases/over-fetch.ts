import { subscribe } from "node:diagnostics_channel";
import { RECEIPT_KEY } from "../../../core/index.ts";
import { neverSent } from "../../gate/failure.ts";
import { withBody } from "../../run/with-body.ts";
import type { GrantedLease } from "../../sharing/leases/granted-lease.ts";
import type { Leases } from "../../sharing/leases/leases.ts";
import { dialer } from "./line-over-http.ts";

type Input = Parameters<typeof fetch>[0];

const MAX_REDIRECTS = 20;

/** A client often stops at a stream's last event, just before the trailer with the receipt. */
const LAST_BYTES_MS = 250;

/** A `fetch` that sends a lease with each request from a run to a host in `propagateTo`. */
export function leasingFetch(leases: Leases, inner: typeof fetch): typeof fetch {
  const { runtime } = leases;
  return (input, init) => {
    const url =
      runtime.policy.propagateTo.length > 0 &&
      URL.parse(input instanceof Request ? input.url : String(input));
    return url && leases.lenderFor(url, runtime.telemetry.activeContext())
      ? follow(leases, inner, input, init)
      : inner(input, init);
  };
}

/** Follows redirects itself: each hop is an attempt of its own, and may lead to a host that is not listed. */
async function follow(
  leases: Leases,
  inner: typeof fetch,
  input: Input,
  init: RequestInit | undefined,
): Promise<Response> {
  const context = leases.runtime.telemetry.activeContext();
  let request = new Request(input, init);
  const { redirect } = request;
  // Node's own option, which a Request does not keep.
  const extra = init?.dispatcher && { dispatcher: init.dispatcher };
  for (let hops = 0; ; hops++) {
    const url = new URL(request.url);
    const run = request.headers.has("mcp-protocol-version") ? undefined : leases.lenderFor(url, context);
    const send = (headers: Headers) =>
      inner(request.clone(), { ...extra, headers, redirect: redirect === "follow" ? "manual" : redirect });
    const lease = run && (await leases.grant(run, { to: url.host, context, dial: dialer(url) }));
    const response = await (lease ? sendLeased(lease, request.headers, send) : send(request.headers));
    const location = response.headers.get("location");
    if (redirect !== "follow" || !location || ![301, 302, 303, 307, 308].includes(response.status))
      return hops > 0 ? asRedirected(response) : response;
    if (hops === MAX_REDIRECTS)
      throw new TypeError("fetch failed", { cause: new Error("redirect count exceeded") });
    await response.body?.cancel();
    request = await redirected(request, new URL(location, url), response.status);
  }
}

/** What `fetch` would have said had it followed the redirects itself. */
const asRedirected = (response: Response): Response =>
  Object.defineProperty(response, "redirected", { value: true });

/** By the Fetch standard: some redirects make the request a GET, and credentials stay with their origin. */
async function redirected(request: Request, to: URL, status: number): Promise<Request> {
  const { method, signal } = request;
  const headers = new Headers(request.headers);
  if (to.origin !== new URL(request.url).origin) {
    for (const name of ["authorization", "proxy-authorization", "cookie"]) headers.delete(name);
  }
  const becomesGet = status === 303 ? method !== "HEAD" : status < 303 && method === "POST";
  if (!becomesGet)
    return new Request(to, { method, headers, signal, body: request.body && (await request.arrayBuffer()) });
  for (const name of ["content-type", "content-length", "content-encoding"]) headers.delete(name);
  return new Request(to, { headers, signal });
}

async function sendLeased(
  lease: GrantedLease,
  given: Headers,
  send: (headers: Headers) => Promise<Response>,
): Promise<Response> {
  const headers = new Headers(given);
  headers.set("baggage", lease.baggage(given.get("baggage")));
  let response: Response;
  try {
    response = await send(headers);
  } catch (error) {
    if (neverSent(error)) lease.cancel();
    lease.settle(undefined);
    throw error;
  }
  const receipt = response.headers.get(RECEIPT_KEY);
  if (receipt) lease.settle(receipt);
  if (lease.isOpen && response.body)
    return withBody(response, untilReceipt(response.body, lease), response.constructor as typeof Response);
  lease.responseEnded();
  return response;
}

/** Reads the body as it comes, so that the trailer arrives whether or not the caller reads. */
function untilReceipt(body: ReadableStream<Uint8Array>, lease: GrantedLease): ReadableStream<Uint8Array> {
  const source = body.getReader();
  let caller: ReadableStreamDefaultController<Uint8Array> | undefined;
  let pumping: Promise<void>;
  const pump = async () => {
    try {
      for (let next = await source.read(); !next.done; next = await source.read())
        caller?.enqueue(next.value);
      if (caller) lease.responseEnded();
      caller?.close();
    } catch (error) {
      caller?.error(error);
    }
    lease.settle(undefined);
  };
  return new ReadableStream({
    start(controller) {
      caller = controller;
      pumping = pump();
    },
    async cancel(reason) {
      caller = undefined;
      const timer = setTimeout(() => source.cancel(reason).catch(() => {}), LAST_BYTES_MS);
      await pumping;
      clearTimeout(timer);
    },
  });
}

/** `fetch` hides trailers, but the library behind it publishes them. */
export function readReceiptsInTrailers(leases: Leases): void {
  subscribe("undici:request:trailers", (message) => {
    const trailers = (message as { trailers?: unknown[] }).trailers ?? [];
    const at = trailers.findIndex((name) => String(name).toLowerCase() === RECEIPT_KEY);
    if (at !== -1) leases.settleByReceipt(String(trailers[at + 1]));
  });
}
