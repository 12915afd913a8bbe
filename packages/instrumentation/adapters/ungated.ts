import { subscribe } from "node:diagnostics_channel";
import type { ClientRequest } from "node:http";
import { formatFor, UNPRICEABLE } from "../formats/index.ts";
import type { Gate } from "../gate/gate.ts";

const PROVIDER_SDK = /x-stainless-lang|x-goog-api-client|ai-sdk\//i;
const CREDENTIAL = /\b(authorization|api-key)\b/i;

interface UndiciRequest {
  method: string;
  origin: unknown;
  path: string;
  headers: unknown;
}

/**
 * Watches for paid requests that have not met the gate, which no ceiling can hold.
 *
 * @param gatedLater Whether a request with this path is on its way to another gate.
 */
export function reportUngatedCalls(gate: Gate, gatedLater: (path: string) => boolean): void {
  const { runtime } = gate;
  const check = (method: string, host: unknown, target: string, headers: () => string) => {
    if (method !== "POST") return;
    const path = target.split("?", 1)[0] as string;
    if (gate.isSending(path) || gatedLater(path)) return;
    const isModelCall = formatFor(path) !== undefined;
    // Paths like these are common in other APIs too, so only a provider's own SDK is taken at its word.
    if (!isModelCall && UNPRICEABLE.test(path) && PROVIDER_SDK.test(headers()))
      gate.reportUnpriced(`${host}`, path);
    if (!isModelCall || !CREDENTIAL.test(headers())) return;
    runtime.scope.run?.ledger.note("ungated", runtime.clock.now());
    runtime.warnings.once(
      `ungated ${host}`,
      `a model call to ${host}${path} went round the gate, so it is neither counted nor capped. Its client ` +
        "has its own fetch or was made before Runledger loaded: give it the global fetch, or start Node with --import runledger/register.",
    );
  };
  subscribe("undici:request:create", (message) => {
    const { request } = message as { request: UndiciRequest };
    check(request.method, request.origin, request.path, () => String(request.headers));
  });
  subscribe("http.client.request.start", (message) => {
    const { request } = message as { request: ClientRequest };
    check(request.method, request.host, request.path, () => request.getHeaderNames().join());
  });
}
