import { hash, randomBytes } from "node:crypto";
import { canonicalText, type Gist, gistOfTool, MAX_GIST_LENGTH } from "../../core/index.ts";

/** Fingerprints values under a key that never leaves the process, so none can be guessed from its span. */
export class Fingerprints {
  #key: string | undefined;

  /** "" for a value that cannot be compared, such as a stream or a circular object. */
  of(value: unknown): string {
    if (isOpaque(value)) return "";
    this.#key ??= randomBytes(16).toString("base64");
    try {
      return hash("sha256", this.#key + canonicalText(value), "base64url").slice(0, 12);
    } catch {
      return "";
    }
  }

  /** @param args From `textForGist`, taken before the tool could change them. */
  gistOf(args: string | undefined, result: unknown, failed: boolean): Gist {
    return gistOfTool({ args, result: textForGist(result), failed }, (text) => this.of(text), "");
  }
}

/** Undefined for a value that has no gist. */
export function textForGist(value: unknown): string | undefined {
  if (isOpaque(value) || ArrayBuffer.isView(value)) return undefined;
  try {
    const text = typeof value === "string" ? value : (JSON.stringify(value) ?? "");
    return text.length > MAX_GIST_LENGTH ? undefined : text;
  } catch {
    return undefined;
  }
}

/** JSON would show every `Map`, `Response` or stream as `{}`, which would make them all look equal. */
const isOpaque = (value: unknown): boolean =>
  typeof value === "object" &&
  value !== null &&
  !Array.isArray(value) &&
  !("toJSON" in value) &&
  (Symbol.toStringTag in value || Symbol.asyncIterator in value);
