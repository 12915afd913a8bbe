import { subscribe } from "node:diagnostics_channel";
import type { ClientRequest } from "node:http";
import { formatFor, isUnpricedWork } from "../formats/index.ts";
import type { Gate } from "../gate/gate.ts";

const CREDENTIALS = ["authorization", "api-key", "x-api-key", "x-goog-api-key"];

interface UndiciRequest {
  method: string;
  origin: unknown;
  path: string;
  /** Names and values in turn, or in older versions the lines of text. */
  headers: unknown;
  upgrade?: string | null;
}

function headerOf({ headers, upgrade }: UndiciRequest, name: string): string | undefined {
  if (name === "upgrade") return upgrade ?? undefined;
  const fields = (Array.isArray(headers) ? headers : String(headers).split(/: |\r\n/)).map(String);
  const at = fields.findIndex((field) => field.toLowerCase() === name);
  return at < 0 ? undefined : fields[at + 1];
}

/**
 * Watches for paid requests that have not met the gate, which no ceiling can hold.
 *
 * @param gatedLater Whether a request with this path is on its way to another gate.
 */
export function reportUngatedCalls(gate: Gate, gatedLater: (path: string) => boolean): void {
  const { runtime } = gate;
  const check = (
    method: string,
    origin: string,
    target: string,
    header: (name: string) => string | undefined,
  ) => {
    if (method !== "POST" && !header("upgrade")) return;
    const path = target.split("?", 1)[0] as string;
    if (gate.isSending(path) || gatedLater(path)) return;
    const host = origin.replace(/^\w+:\/\//, "");
    if (isUnpricedWork({ method, url: origin + path, header })) return gate.reportUnpriced(host, path);
    if (method !== "POST" || !formatFor(path) || !CREDENTIALS.some(header)) return;
    runtime.scope.run?.ledger.note("ungated", runtime.clock.now());
    runtime.warnings.once(
      `ungated ${host}`,
      `a model call to ${host}${path} went round the gate, so it is neither counted nor capped. Its client ` +
        "has its own fetch or was made before Runledger loaded: give it the global fetch, or start Node with --import runledger/register.",
    );
  };
  subscribe("undici:request:create", (message) => {
    const { request } = message as { request: UndiciRequest };
    check(request.method, String(request.origin), request.path, (name) => headerOf(request, name));
  });
  subscribe("http.client.request.start", (message) => {
    const { request } = message as { request: ClientRequest };
    check(request.method, `${request.protocol}//${request.host}`, request.path, (name) =>
      request.getHeader(name)?.toString(),
    );
  });
}
