import { EventEmitter } from "node:events";
import type { Leases } from "../../sharing/leases/leases.ts";
import { EMPTY_SCOPE, type Outgoing, RequestEntry, Requests } from "./request-entry.ts";

/** A request to a handler that takes a `Request` and returns a `Response`. Its host says how far the response has got. */
export class FetchRequest extends EventEmitter implements Outgoing {
  writableEnded = false;
  statusCode = 200;
  readonly entry: RequestEntry;
  readonly #leases: Leases;

  constructor(requests: Requests, request: Request) {
    super();
    this.#leases = requests.leases;
    const { method, url: target } = request;
    const headers = Object.fromEntries(request.headers);
    this.entry = new RequestEntry(requests, { method, target, headers, request, response: this });
  }

  /** Calls the handler inside the request. What it returns or throws passes as it is, with no added wait. */
  handle<T>(handler: () => T, answered: (response: Awaited<T> | undefined) => Awaited<T> | undefined) {
    const seen = (response: Awaited<T>) => {
      this.statusCode = (response as Response | undefined)?.status ?? 200;
      return answered(response);
    };
    const failed = (error: unknown): never => {
      this.statusCode = 500;
      answered(undefined);
      throw error;
    };
    let result: T;
    try {
      result = this.#leases.runtime.inScope({ ...EMPTY_SCOPE, entry: this.entry }, handler);
    } catch (error) {
      return failed(error);
    }
    return result instanceof Promise ? result.then(seen, failed) : seen(result as Awaited<T>);
  }
}

/** Makes each request to such a handler a boundary. */
export function fetchRequests(leases: Leases): (request: Request) => FetchRequest {
  const requests = new Requests(leases);
  return (request) => new FetchRequest(requests, request);
}
