import { formatFor, type WireFormat } from "../formats/index.ts";

/** A URL's path, without the cost of parsing it. */
function pathOf(url: string): string {
  const start = url.indexOf("/", url.indexOf("//") + 2);
  const query = url.indexOf("?");
  return start === -1 ? "/" : url.slice(start, query === -1 ? undefined : query);
}

interface Endpoint {
  url: string;
  path: string;
  /** The format that a POST here is in, if it can be a model call. */
  format: WireFormat | undefined;
}

let latest: Endpoint = { url: "", path: "/", format: undefined };

/** One call asks several times, and the next is nearly always to the same place. */
export function endpointOf(url: string): Endpoint {
  if (url !== latest.url) {
    const path = pathOf(url);
    latest = { url, path, format: formatFor(path) };
  }
  return latest;
}
