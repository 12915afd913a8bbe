import { subscribe } from "node:diagnostics_channel";
import type { EventEmitter } from "node:events";
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import type { ServerHttp2Stream } from "node:http2";
import type { Runtime } from "../../run/runtime.ts";
import type { Leases } from "../../sharing/leases/leases.ts";
import { patchExports } from "../loading/patch-exports.ts";
import { watchBunServers } from "./bun.ts";
import { nextRequests } from "./next.ts";
import { EMPTY_SCOPE, type Outgoing, RequestEntry, Requests, type Served } from "./request-entry.ts";

/**
 * Makes each incoming HTTP request a boundary, but not each message on a WebSocket. A server is found at its first
 * connection, so it may be of any kind and may already be listening, and no prototype is patched under the host's
 * instrumentation.
 */
export function watchServers(leases: Leases): void {
  const requests = new Requests(leases);
  const watched = new WeakSet<EventEmitter>();
  const { runtime } = leases;
  const begin = <T>(served: Served, handle: () => T) =>
    enter(runtime, new RequestEntry(requests, served), served.request as EventEmitter, handle);
  const watch = (server: EventEmitter | undefined) => {
    if (!server || watched.has(server)) return;
    watched.add(server);
    aroundRequests(server, begin);
  };
  subscribe("net.server.socket", (message) =>
    watch((message as { socket: { server?: EventEmitter } }).socket.server),
  );
  subscribe("http.server.request.start", (message) => watch((message as { server: EventEmitter }).server));
  requests.routes.watchFastify();
  watchBunServers(leases);
  const missed = nextRequests((request, response, handle) =>
    runtime.scope.entry ? handle() : begin(servedOf(request, response), handle),
  );
  patchExports([missed], runtime.warnings);
}

function aroundRequests(
  server: EventEmitter,
  handle: (served: Served, emit: () => boolean) => boolean,
): void {
  const own = Object.hasOwn(server, "emit") ? server.emit : undefined;
  server.emit = (event: string | symbol, ...args: unknown[]) => {
    const emit = (): boolean => (own ?? Object.getPrototypeOf(server).emit).call(server, event, ...args);
    const served = servedIn(server, event, args);
    return served ? handle(served, emit) : emit();
  };
}

function servedOf(request: IncomingMessage, response: Outgoing): Served {
  return { method: request.method, target: request.url ?? "/", headers: request.headers, request, response };
}

function servedIn(server: EventEmitter, event: string | symbol, args: unknown[]): Served | undefined {
  if (event === "request" || event === "checkContinue") {
    const [request, response] = args as [IncomingMessage?, Outgoing?];
    return request?.headers && response?.on ? servedOf(request, response) : undefined;
  }
  // An HTTP/2 server that has a request listener turns each stream into a request.
  if (event !== "stream" || server.listenerCount("request") > 0) return undefined;
  const [stream, headers] = args as [ServerHttp2Stream, IncomingHttpHeaders?];
  const target = headers?.[":path"];
  if (!headers || typeof target !== "string") return undefined;
  return { method: headers[":method"]?.toString(), target, headers, request: stream, response: stream };
}

function enter<T>(runtime: Runtime, entry: RequestEntry, request: EventEmitter, emit: () => T): T {
  const { telemetry } = runtime;
  return runtime.inScope({ ...EMPTY_SCOPE, entry }, () => {
    // A body's events come in the connection's context, and body parsers go on from them.
    const context = telemetry.activeContext();
    const emitOnRequest = request.emit;
    request.emit = (...args) => telemetry.withContext(context, () => emitOnRequest.apply(request, args));
    return emit();
  });
}
