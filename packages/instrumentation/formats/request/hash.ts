import { hash } from "node:crypto";
import type { Hash } from "../contract/transcript.ts";

/** Equal only for equal parts, none of which can be read back from it. */
export const hashOf = (...parts: (string | number)[]): Hash => hash("sha256", parts.join("\0"), "base64url");
