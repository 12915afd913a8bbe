import { inspect } from "node:util";
import type { Leases } from "../../sharing/leases/leases.ts";
import { fetchRequests } from "./fetch-requests.ts";

/** As much of a Worker's `ExecutionContext` as is used. */
interface Invocation {
  waitUntil(work: Promise<unknown>): void;
}

/** A Worker's default export. Its parameters are Cloudflare's to type. */
export interface WorkerHandler {
  fetch?(...args: never[]): unknown;
}

type Fetch = (request: Request, env: unknown, invocation?: Invocation) => Response | Promise<Response>;

/**
 * Makes each request to a Cloudflare Worker's `fetch` handler a boundary. A Worker's timers die with their
 * request, so the request is kept until its run has ended and `flush` is done.
 */
export function gateWorkerFetch(leases: Leases, worker: WorkerHandler, flush: () => Promise<void>): Fetch {
  if (typeof worker?.fetch !== "function")
    throw new TypeError("gateWorker takes an object with a fetch handler.");
  const fetch = worker.fetch.bind(worker) as Fetch;
  const open = fetchRequests(leases);
  return (...args) => {
    const [incoming, , invocation] = args;
    // The Worker calls its own handler, within a request that is open already.
    if (!invocation?.waitUntil || leases.runtime.scope.entry) return fetch(...args);
    const request = open(incoming);
    const { promise: sent, resolve } = withResolvers();
    const onSent = () => {
      request.writableEnded = true;
      resolve();
    };
    afterAllWork(invocation, sent, () => {
      request.entry.end();
      return flush();
    });
    return request.handle(
      () => fetch(...args),
      (response) => followed(response, onSent),
    ) as ReturnType<Fetch>;
  };
}

function withResolvers() {
  let resolve!: () => void;
  const promise = new Promise<void>((done) => {
    resolve = done;
  });
  return { promise, resolve };
}

/** Calls `finish` once the response is sent and all that the Worker passes to `waitUntil` is done. */
function afterAllWork(invocation: Invocation, sent: Promise<void>, finish: () => Promise<void>): void {
  const waitUntil = invocation.waitUntil.bind(invocation);
  const work: Promise<unknown>[] = [sent];
  invocation.waitUntil = (more) => {
    waitUntil(more);
    work.push(more);
  };
  const wait = async () => {
    while (work.length > 0) await Promise.allSettled(work.splice(0));
    await finish();
  };
  waitUntil(wait());
}

/** The response to send. workerd cannot watch a stream, so one that is still being written is piped through. */
function followed(response: Response | undefined, onSent: () => void): Response | undefined {
  const body = response?.body;
  // Only `inspect` tells that a body's length is known. Piping such a body would lose its `Content-Length`.
  if (!body || body.locked || /\[length\]: \d/.test(inspect(body))) {
    onSent();
    return response;
  }
  const { readable, writable } = new TransformStream();
  body.pipeTo(writable).then(onSent, onSent);
  return new Response(readable, response);
}
