import { readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { createControlApi } from "../control/index.ts";
import type { Location, RunStore } from "../store/index.ts";
import { type Answer, asJson, failure, orFailure } from "./answer.ts";
import { type LiveSources, liveView } from "./live.ts";
import { type MovedRunSources, movedRun } from "./moved-run.ts";
import { openRunList } from "./run-list.ts";
import { StoreReader } from "./store-reader.ts";

export interface PageSources extends LiveSources, MovedRunSources {
  store: RunStore;
  location: Location;
  /** Stores the runs whose spans have only just come. */
  catchUp(): Promise<void>;
  /** Answers the paths that are about the pool. */
  control: ReturnType<typeof createControlApi>;
}

const ASSETS = new Map([
  ["/", { file: "index.html", type: "text/html" }],
  ["/page.js", { file: "page.js", type: "text/javascript" }],
  ["/page.css", { file: "page.css", type: "text/css" }],
  ["/icon.svg", { file: "icon.svg", type: "image/svg+xml" }],
]);

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  "cache-control": "no-store",
  "cross-origin-resource-policy": "same-origin",
  // A view's URL names tenants and users.
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  allow: "GET, HEAD",
};

/** The web page and the API behind it. Whoever calls `serve` has checked the token. */
export function createPage(sources: PageSources) {
  const reader = new StoreReader(sources.location);

  /** An open run, or else a stored one. With no `span`, the trace's dearest. */
  async function runAt(query: URLSearchParams, wanted: () => boolean): Promise<Answer> {
    const runs = await sources.store.openRunsOf(query.get("trace")?.toLowerCase() ?? "");
    const span = query.get("span")?.toLowerCase();
    const open = runs.sort((a, b) => b.cost - a.cost).find(({ spanId }) => !span || spanId === span);
    return open ? asJson(open) : reader.ask({ view: "run", search: `?${query}` }, wanted);
  }

  async function answer(request: IncomingMessage, wanted: () => boolean): Promise<Answer> {
    const { method, url = "/" } = request;
    const [path = "/"] = url.split("?", 1);
    const search = url.slice(path.length);
    const controlled = await sources.control(request, path, search);
    if (controlled) return asJson(controlled.value, controlled.status);
    if (method !== "GET" && method !== "HEAD") return failure(405, "This can only be read.");

    const asset = ASSETS.get(path);
    if (asset) {
      const body = await readFile(new URL(`assets/${asset.file}`, import.meta.url));
      return { status: 200, type: asset.type, body };
    }
    await sources.catchUp();
    const query = new URLSearchParams(search);
    if (path === "/api/live") return asJson(await liveView(sources, query));
    if (path === "/api/open-runs") return asJson(await openRunList(sources.store, query));
    if (path === "/api/run") {
      const found = await runAt(query, wanted);
      const moved = found.status === 404 && (await movedRun(sources, query));
      return moved ? runAt(moved, wanted) : found;
    }
    if (path.startsWith("/api/")) return reader.ask({ view: path.slice("/api/".length), search }, wanted);
    return failure(404, "Nothing is here. The page is at /, and spans go to the address given as --http.");
  }

  return {
    async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
      const { status, type, body } = await answer(request, () => !response.destroyed).catch(orFailure);
      response.writeHead(status, { ...HEADERS, "content-type": `${type}; charset=utf-8` }).end(body);
    },
    close: () => reader.close(),
  };
}
