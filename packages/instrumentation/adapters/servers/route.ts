import { subscribe } from "node:diagnostics_channel";
import { type Context, createContextKey } from "@opentelemetry/api";
import { RouteTemplates } from "./route-template.ts";

/** What Express leaves on a request. */
interface Routed {
  baseUrl?: unknown;
  route?: { path?: unknown };
}

/** Where OpenTelemetry's instrumentations of Koa, Hapi, Restify and others put the route. */
const RPC_METADATA = createContextKey("OpenTelemetry SDK Context Key RPC_METADATA");

/** The path that a router sees: without dot segments, and without the host of a proxy's request. */
export function pathIn(target: string): string {
  return URL.parse(target.startsWith("/") ? `http://host${target}` : target)?.pathname ?? "/";
}

/** Names the routes that requests take. */
export class RouteNames {
  readonly #ofFastify = new WeakMap<object, string>();
  readonly #guessed = new RouteTemplates();

  watchFastify(): void {
    subscribe("tracing:fastify.request.handler:start", (message) => {
      const { request, route } = message as { request: { raw: object }; route: { url: string } };
      this.#ofFastify.set(request.raw, route.url);
    });
  }

  /** The framework's template for a request's route. A catch-all says less than the path does. */
  templateOf(request: object, path: string, context: Context): string {
    const declared =
      this.#ofExpress(request) ??
      this.#ofFastify.get(request) ??
      (context.getValue(RPC_METADATA) as { route?: string } | undefined)?.route;
    return declared && !declared.includes("*") ? declared : this.#guessed.of(path);
  }

  /** Express keeps no template for the path that a router is mounted on. */
  #ofExpress({ baseUrl, route }: Routed): string | undefined {
    if (typeof route?.path !== "string") return undefined;
    if (typeof baseUrl !== "string" || baseUrl === "") return route.path;
    return this.#guessed.of(baseUrl) + (route.path === "/" ? "" : route.path);
  }
}
