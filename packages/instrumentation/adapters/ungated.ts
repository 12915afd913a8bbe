import { subscribe } from "node:diagnostics_channel";
import type { ClientRequest } from "node:http";
import { type HttpRequest, isToProvider } from "../formats/index.ts";
import { type Gate, mayBeModelCall } from "../gate/gate.ts";
import { countIfPaid, countUnpriced } from "../gate/unpriced-call.ts";
import type { Runtime } from "../run/runtime.ts";
import { PAST_GATE } from "./bedrock/client.ts";
import { requestIn } from "./fetch/fetch.ts";
import { headersIn } from "./undici/headers.ts";
import { CANNOT_HOLD, isUnpricedSession, servesResponses } from "./websocket/addresses.ts";

/** Of the paths that the gate reads, those that no other kind of API has. */
const ONLY_FOR_MODELS = /\/(chat\/completions|v1\/(messages|responses|embeddings))$|enerateContent$/;
const CREDENTIALS = ["authorization", "api-key", "x-api-key", "x-goog-api-key"];

const WENT_ROUND =
  "went round the gate, so it is counted as unpriced and no ceiling holds it. Its client has its own HTTP " +
  "library or was made before Runledger loaded: give it the global fetch, or start Node with --import runledger/register.";

interface UndiciRequest {
  method: string;
  origin: string | URL;
  path: string;
  headers: unknown;
  upgrade?: string | null;
}

/** Counts a request that is being sent without the gate, if a provider bills it. */
function count(runtime: Runtime, request: HttpRequest): void {
  const { url, header } = request;
  if (countIfPaid(runtime, request) || !mayBeModelCall(url)) return;
  const hasKey = CREDENTIALS.some(header) && ONLY_FOR_MODELS.test(new URL(url).pathname);
  if (hasKey || isToProvider(request)) countUnpriced(runtime, url, WENT_ROUND);
}

/** A socket is one step, on the run that opens it. */
function countSocket(runtime: Runtime, request: HttpRequest, canBeGated: boolean): void {
  const { url, header } = request;
  if (isUnpricedSession(request)) countUnpriced(runtime, url);
  else if (!canBeGated && servesResponses(url) && CREDENTIALS.some(header))
    countUnpriced(runtime, url, CANNOT_HOLD);
}

interface Sent {
  method: string;
  origin: string;
  target: string;
  headers(): unknown;
  /** Set if it opens a WebSocket. */
  socket: { canBeGated: boolean } | undefined;
}

interface Watching {
  /** Whether a request with this path is on its way to another gate. */
  gatedLater(path: string): boolean;
  /** Whether the sockets that `node:http` opens meet the gate. */
  gatesWs(): boolean;
  /** In other runtimes `fetch` and `WebSocket` are watched where they are called, as few publish to undici's channel. */
  inNode: boolean;
}

/** Watches for paid requests that have not met the gate, which no ceiling can hold. */
export function countUngatedCalls(gate: Gate, { gatedLater, gatesWs, inNode }: Watching): void {
  const { runtime } = gate;
  const see = ({ method, origin, target, headers, socket }: Sent) => {
    if (method !== "POST" && !socket) return;
    // A request to a proxy has a whole URL as its target.
    const url = URL.parse(target.startsWith("/") ? origin + target : target);
    if (!url || gate.isSending(url.pathname) || gatedLater(url.pathname)) return;
    if (runtime.telemetry.activeContext().getValue(PAST_GATE)) return;
    let named: Record<string, string> | undefined;
    const header = (name: string) => {
      named ??= { ...headersIn(headers()), ...(socket && { upgrade: "websocket" }) };
      return named[name];
    };
    const request = { method, url: url.href, header };
    runtime.warnings.guarded("watching a request", () =>
      socket ? countSocket(runtime, request, socket.canBeGated) : count(runtime, request),
    );
  };
  subscribe("undici:request:create", (message) => {
    if (!inNode) return;
    const { request } = message as { request: UndiciRequest };
    see({
      method: request.method,
      origin: String(request.origin).replace(/\/$/, ""),
      target: request.path,
      headers: () => request.headers,
      socket: request.upgrade ? { canBeGated: true } : undefined,
    });
  });
  subscribe("http.client.request.start", (message) => {
    const { request } = message as { request: ClientRequest };
    see({
      method: request.method,
      origin: `${request.protocol}//${request.getHeader("host") ?? request.host}`,
      target: request.path,
      headers: () => request.getHeaders(),
      socket: request.hasHeader("upgrade") ? { canBeGated: gatesWs() } : undefined,
    });
  });
}

/** Counts the paid requests of a `fetch` that publishes to no diagnostics channel, as in Bun and on Workers. */
export const countingUnpriced =
  (runtime: Runtime, inner: typeof fetch): typeof fetch =>
  (input, init) => {
    runtime.warnings.guarded("watching a request", () => {
      const request = requestIn(input);
      const method = init?.method ?? request?.method ?? "GET";
      const header = (name: string) => new Headers(init?.headers ?? request?.headers).get(name) ?? undefined;
      if (method.toUpperCase() === "POST")
        count(runtime, { method, url: request?.url ?? String(input), header });
    });
    return inner(input, init);
  };
