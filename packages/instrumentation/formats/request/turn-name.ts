import { hash } from "node:crypto";
import type { TurnName } from "../contract/transcript.ts";

export type { TurnName };

/** Equal only for equal parts, none of which can be read back from it. */
export const nameOf = (...parts: (string | number)[]): TurnName =>
  hash("sha256", parts.join("\0"), "base64url");
