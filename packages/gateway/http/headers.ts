import type { IncomingHttpHeaders } from "node:http";
import { withoutLedgerEntries } from "../../instrumentation/internal.ts";

/** By their names in lower case. */
export type HeaderMap = Record<string, string | string[] | undefined>;

/** The headers that describe one connection, and our own. */
const STOP_AT_GATE =
  /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|http2-settings|expect|host|x-runledger-.*)$/;

/** A copy of the headers that go through the gate, in either direction. */
export function endToEnd(headers: HeaderMap): HeaderMap {
  const kept: HeaderMap = {};
  for (const name in headers) if (headers[name] && !STOP_AT_GATE.test(name)) kept[name] = headers[name];
  return kept;
}

/** A client's headers as the provider gets them. */
export function forProvider(given: IncomingHttpHeaders): HeaderMap {
  const headers = endToEnd(given);
  if (headers.baggage) {
    headers.baggage = withoutLedgerEntries(String(headers.baggage));
    if (!headers.baggage) delete headers.baggage;
  }
  return headers;
}
