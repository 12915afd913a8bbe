import { finished, type Readable } from "node:stream";
import type { Leases } from "../../sharing/leases/leases.ts";
import { type FetchRequest, fetchRequests } from "./fetch-requests.ts";

type Handler = (request: Request, ...rest: unknown[]) => Response | undefined | Promise<Response | undefined>;

interface Options {
  fetch?: unknown;
  /** By path: a handler, a handler for each method, or something static. */
  routes?: Record<string, unknown>;
}

interface Server {
  reload(options: Options): unknown;
}

/** Makes each request to `Bun.serve` a boundary. Bun serves a default export through it too. */
export function watchBunServers(leases: Leases): void {
  const { Bun } = globalThis as { Bun?: { serve(options: Options, ...rest: unknown[]): Server } };
  if (!Bun) return;
  const { warnings } = leases.runtime;
  const open = fetchRequests(leases);

  const watched = (handler: unknown): unknown => {
    if (typeof handler !== "function") return handler;
    return function (this: unknown, ...args: Parameters<Handler>) {
      const request = open(args[0]);
      return request.handle(
        () => (handler as Handler).apply(this, args),
        (response) => {
          if (!warnings.guarded("following a response", () => closeAfter(response, request))) close(request);
          return response;
        },
      );
    };
  };
  const watchedRoute = (route: unknown) =>
    Object.getPrototypeOf(Object(route)) === Object.prototype
      ? mapValues(route as object, watched)
      : watched(route);
  // The options may be an app, such as Hono's, which must stay as it is.
  const watchedOptions = (options: Options): Options => {
    if (typeof options !== "object" || options === null) return options;
    const { fetch, routes } = options;
    // Hono's `routes` is a list of its own, which Bun ignores.
    const byPath = routes && !Array.isArray(routes) ? mapValues(routes, watchedRoute) : routes;
    return Object.create(options, { fetch: { value: watched(fetch) }, routes: { value: byPath } });
  };

  const { serve } = Bun;
  Bun.serve = (options, ...rest) => {
    const server = serve(watchedOptions(options), ...rest);
    const reload = server.reload.bind(server);
    server.reload = (changed) => reload(watchedOptions(changed));
    return server;
  };
}

/** False if there is no body to wait for. The body is only watched, so Bun sends it as it would have. */
function closeAfter(response: Response | undefined, request: FetchRequest): boolean {
  const body = response?.body;
  if (body) finished(body as unknown as Readable, () => close(request));
  return Boolean(body);
}

function close(request: FetchRequest): void {
  request.writableEnded = true;
  request.emit("close");
}

const mapValues = (object: object, change: (value: unknown) => unknown) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
