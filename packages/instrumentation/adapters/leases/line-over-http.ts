import { subscribe } from "node:diagnostics_channel";
import type { IncomingMessage, Server, ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { LEASE_KEY } from "../../../core/index.ts";
import type { GrantedLease } from "../../sharing/leases/granted-lease.ts";
import type { Leases } from "../../sharing/leases/leases.ts";
import { Line } from "../../sharing/leases/line.ts";

/** A server that does not know this expectation answers 417 by itself, so its application never sees the request. */
export const EXPECTATION = "runledger-line";
const PATH = "/.well-known/runledger/leases/";
/** The lease has not reached this process, or has gone to another one behind the same address. */
const NOT_HERE = 421;

/** The pause before each attempt. A request that is answered sooner than the first needs no line. */
const PAUSES_MS = [50, 25, 25, 50, 50, 100, 100, 200, 200, 400, 400, 800];
const ANSWER_MS = 2000;

export const dialer =
  ({ origin }: URL) =>
  (lease: GrantedLease) =>
    dial(origin, lease);

/**
 * Opens a line to the worker that has a lease. Undefined if the lease has ended, or the worker takes no line. The
 * request is `OPTIONS /.well-known/runledger/leases/ID` with `Expect: runledger-line`. A worker answers with the
 * header `runledger-line: 1`, and with 200 if it has that lease. Both bodies then stay open, and carry the
 * messages.
 */
async function dial(origin: string, lease: GrantedLease): Promise<Line | undefined> {
  for (const pause of PAUSES_MS) {
    await sleep(pause, undefined, { ref: false });
    if (!lease.isOpen) break;
    const answer = await attempt(new URL(PATH + lease.id, origin));
    if (answer !== NOT_HERE) return answer;
  }
  return undefined;
}

function attempt(url: URL): Promise<Line | typeof NOT_HERE | undefined> {
  const { request } = process.getBuiltinModule(url.protocol === "https:" ? "node:https" : "node:http");
  // If a proxy drops `expect`, the application may take this for work. The lease in it then allows no spending.
  const headers = { expect: EXPECTATION, "transfer-encoding": "chunked", baggage: `${LEASE_KEY}=none` };
  return new Promise((resolve) => {
    const outgoing = request(url, { method: "OPTIONS", headers, agent: false }, (response) => {
      clearTimeout(timer);
      const isOurs = response.headers[EXPECTATION] !== undefined;
      if (isOurs && response.statusCode === 200) return resolve(new Line(response, outgoing));
      outgoing.destroy();
      resolve(isOurs ? NOT_HERE : undefined);
    });
    const timer = setTimeout(() => outgoing.destroy(), ANSWER_MS).unref();
    outgoing.on("error", () => resolve(undefined)).on("socket", (socket) => socket.setNoDelay().unref());
  });
}

/** Takes the lines that supervisors open for the leases that this process works on. */
export function acceptLines(leases: Leases): void {
  subscribe("http.server.request.start", (message) => {
    const { request, server } = message as { request: IncomingMessage; server: Server };
    const isLine = request.headers.expect === EXPECTATION && request.httpVersion === "1.1";
    if (isLine && leases.runtime.policy.acceptBaggage) server.prependOnceListener("checkExpectation", accept);
  });

  function accept(request: IncomingMessage, response: ServerResponse): void {
    const worker = leases.topUpClientOf(request.url?.slice(PATH.length) ?? "");
    response.writeHead(worker ? 200 : NOT_HERE, { [EXPECTATION]: "1", connection: "close" });
    if (!worker) {
      response.end();
      return;
    }
    response.flushHeaders();
    worker.connect(new Line(request, response));
  }
}
