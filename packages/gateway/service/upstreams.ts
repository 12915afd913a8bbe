import { createHash, timingSafeEqual } from "node:crypto";
import { Rejected } from "../http/rejected.ts";

const digest = (text: string) => createHash("sha256").update(text).digest();

/** What a request to the gate asks for. */
export interface Target {
  /** The first segment after the token: an upstream's name, or one of the gate's own paths. */
  name: string;
  /** The other segments, still percent-encoded. */
  rest: string[];
  search: string;
}

/** Reads a request's path, which must begin with the token if the gate has one. */
export function targetReader(token: string | undefined): (url: string) => Target {
  const expected = token === undefined ? undefined : digest(token);
  return (url) => {
    // Parsing resolves dot segments first, so that none can lead out of an upstream's own path.
    const parsed = url.startsWith("/") ? URL.parse(`http://gate${url}`) : null;
    // A doubled or a last slash, which many servers forgive, must not hide a model call.
    const segments = parsed?.pathname.split("/").filter(Boolean) ?? [];
    if (expected && !timingSafeEqual(digest(segments.shift() ?? ""), expected))
      throw new Rejected(
        401,
        "the base URL must hold the gate's token, as in http://HOST:4320/TOKEN/openai/v1",
      );
    const [name = "", ...rest] = segments;
    return { name: name.toLowerCase(), rest, search: parsed?.search ?? "" };
  };
}

/** The provider's address for a target. Nothing but the policy chooses the host. */
export function upstreamUrl({ name, rest, search }: Target, upstreams: ReadonlyMap<string, string>): string {
  const base = upstreams.get(name);
  if (base !== undefined) return `${base}/${rest.join("/")}${search}`;
  const names = [...upstreams.keys()].map((each) => `/${each}`).join(", ");
  throw new Rejected(
    404,
    `this path names no upstream. It must begin with one of ${names}, or add one under gate.upstreams`,
  );
}
