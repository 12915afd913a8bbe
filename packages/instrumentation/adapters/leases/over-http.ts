import type { ClientRequest, IncomingMessage } from "node:http";
import { RECEIPT_KEY } from "../../../core/index.ts";
import { neverSent } from "../../gate/failure.ts";
import type { Gate } from "../../gate/gate.ts";
import type { GrantedLease } from "../../sharing/leases/granted-lease.ts";
import type { Leases } from "../../sharing/leases/leases.ts";
import { dialer, EXPECTATION } from "./line-over-http.ts";

/**
 * The first of these to be called fixes the headers. Node calls the last one as it makes a request whose
 * headers are an array or have `Expect`.
 */
const SENDERS = ["write", "end", "flushHeaders", "_storeHeader"] as const;

/** Adds a lease to `node:http` and `node:https` requests from a run to a host in `propagateTo`. */
export function leaseOverHttp(leases: Leases, gate: Gate): void {
  /** Calls that wait for their request's lease. Null once a request needs none, or has it. */
  const postponed = new WeakMap<ClientRequest, (() => void)[] | null>();

  function begin(request: ClientRequest, headers: RequestHeaders): void {
    postponed.set(request, null);
    const url = targetOf(request, headers);
    if (!url || gate.isSending(url.pathname) || headers.getHeader("expect") === EXPECTATION) return;
    const context = leases.runtime.telemetry.activeContext();
    const run = leases.lenderFor(url, context);
    if (!run) return;

    const calls: (() => void)[] = [];
    postponed.set(request, calls);
    leases
      .grant(run, { to: url.host, context, dial: request.path.startsWith("/") ? dialer(url) : undefined })
      .then((lease) => {
        postponed.set(request, null);
        if (request.destroyed) lease.cancel();
        else {
          headers.setHeader("baggage", lease.baggage(headers.getHeader("baggage")?.toString()));
          settleWith(request, lease);
        }
        for (const call of calls) call();
      })
      .catch((error) => request.destroy(error));
  }

  // Loaded only now: few processes need it, and an import would slow the start of all.
  const { prototype } = process.getBuiltinModule("node:http").ClientRequest;
  for (const name of SENDERS) {
    const send = Reflect.get(prototype, name) as (...args: unknown[]) => unknown;
    Object.assign(prototype, {
      [name](this: ClientRequest, ...args: unknown[]) {
        if (!postponed.has(this)) {
          const listed = name === "_storeHeader" && Array.isArray(args[1]);
          begin(this, listed ? listedHeaders(args as [string, unknown[]]) : this);
        }
        const calls = postponed.get(this);
        if (!calls) return send.apply(this, args);
        calls.push(() => send.apply(this, args));
        return name === "end" ? this : true;
      },
    });
  }
}

interface RequestHeaders {
  getHeader(name: string): unknown;
  setHeader(name: string, value: string): unknown;
}

/** The headers among `_storeHeader`'s arguments: pairs, or names and values in turn. The caller's array is left as it is. */
function listedHeaders(args: [firstLine: string, headers: unknown[]]): RequestHeaders {
  const list = Array.isArray(args[1][0]) ? args[1].flat() : args[1];
  const isOf = (name: string, index: number) => String(list[index - (index % 2)]).toLowerCase() === name;
  return {
    getHeader: (name) => list.filter((_, index) => index % 2 === 1 && isOf(name, index)),
    setHeader(name, value) {
      args[1] = [...list.filter((_, index) => !isOf(name, index)), name, value];
    },
  };
}

function targetOf({ protocol, host, path }: ClientRequest, headers: RequestHeaders): URL | null {
  // A request to a proxy has the whole URL as its path.
  if (!path.startsWith("/")) return URL.parse(path);
  // The Host header is the caller's to set, so it gives only the port of the host that is connected to.
  const port = /:\d+$/.exec(String(headers.getHeader("host")))?.[0] ?? "";
  return URL.parse(`${protocol}//${host.includes(":") ? `[${host}]` : host}${port}${path}`);
}

function settleWith(request: ClientRequest, lease: GrantedLease): void {
  // Listeners for these events would change how Node treats a request that has none.
  const emit = request.emit.bind(request) as (event: string, ...args: unknown[]) => boolean;
  let response: IncomingMessage | undefined;
  request.emit = (event: string, ...args: unknown[]) => {
    if (event === "error" && neverSent(args[0])) lease.cancel();
    if (event === "close" && !response?.complete) lease.settle(undefined);
    if (event === "response") {
      response = args[0] as IncomingMessage;
      readReceiptOf(response, lease);
    }
    return emit(event, ...args);
  };
}

function readReceiptOf(response: IncomingMessage, lease: GrantedLease): void {
  const header = response.headers[RECEIPT_KEY];
  if (header) lease.settle(String(header));
  const ended = () => {
    const trailer = response.trailers[RECEIPT_KEY];
    if (trailer) lease.settle(trailer);
    if (response.complete) lease.responseEnded();
    lease.settle(undefined);
  };
  response.prependOnceListener("end", ended).once("close", ended);
}
