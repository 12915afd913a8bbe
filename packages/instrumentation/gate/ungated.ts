import { subscribe } from "node:diagnostics_channel";
import type { ClientRequest } from "node:http";
import { now } from "../clock.ts";
import { leadsToExec } from "../exec/child.ts";
import { formatFor, UNPRICEABLE } from "../formats/index.ts";
import { currentScope } from "../runs/scope.ts";
import { warnOnce } from "../warn.ts";
import { endpointOf } from "./endpoint.ts";

const PROVIDER_SDK = /x-stainless-lang|x-goog-api-client|ai-sdk\//i;
const CREDENTIAL = /\b(authorization|api-key)\b/i;

/** How many gated requests to each path are waiting for their response. */
const gated = new Map<string, number>();
/** A map that is emptied after each call is made anew each time, so a few paths stay in it at zero. */
const PATHS_KEPT = 32;

/** Marks a request as having passed the gate for as long as it is being sent. */
export async function whileGated<T>(url: string, send: () => Promise<T>): Promise<T> {
  const { path } = endpointOf(url);
  gated.set(path, (gated.get(path) ?? 0) + 1);
  try {
    return await send();
  } finally {
    const left = (gated.get(path) ?? 1) - 1;
    if (left > 0 || gated.size <= PATHS_KEPT) gated.set(path, left);
    else gated.delete(path);
  }
}

export const isBeingGated = (path: string): boolean => Boolean(gated.get(path));

/** Watches for model calls that do not use the global `fetch`, which no ceiling can hold. */
export function reportUngatedCalls(): void {
  subscribe("undici:request:create", (message) => {
    const { request } = message as {
      request: { method: string; origin: unknown; path: string; headers: unknown };
    };
    check(request.method, request.origin, request.path, () => String(request.headers));
  });
  subscribe("http.client.request.start", (message) => {
    const { request } = message as { request: ClientRequest };
    check(request.method, request.host, request.path, () => request.getHeaderNames().join());
  });
}

function check(method: string, host: unknown, target: string, headers: () => string): void {
  if (method !== "POST") return;
  const path = target.split("?", 1)[0] as string;
  if (isBeingGated(path) || leadsToExec(path)) return;
  const isModelCall = formatFor(path) !== undefined;
  // Paths like these are common in other APIs too, so only a provider's own SDK is taken at its word.
  if (!isModelCall && UNPRICEABLE.test(path) && PROVIDER_SDK.test(headers())) reportUnpriced(host, path);
  if (!isModelCall || !CREDENTIAL.test(headers())) return;
  currentScope().run?.ledger.note("ungated", now());
  warnOnce(
    `ungated ${host}`,
    `a model call to ${host}${path} went round the gate, so it is neither counted nor capped. Its client ` +
      "has its own fetch or was made before Runledger loaded: give it the global fetch, or start Node with --import runledger/register.",
  );
}

/** Bedrock has one path for all its makers' own formats, so it takes the body to tell that none of ours fits. */
export function reportUnreadInvoke(url: string): void {
  if (!/\/model\/.+\/invoke(-with-response-stream)?$/.test(url)) return;
  const { host, pathname } = new URL(url);
  reportUnpriced(host, pathname);
}

function reportUnpriced(host: unknown, path: string): void {
  const { tool, run } = currentScope();
  if (tool) return;
  run?.ledger.note("ungated", now());
  warnOnce(
    `unpriced ${host}`,
    `a call to ${host}${path} cannot be priced, so it is neither counted nor capped. Wrap it in meteredTool with its price.`,
  );
}
