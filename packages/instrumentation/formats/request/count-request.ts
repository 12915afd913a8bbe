import { isTokenCount, withCountMargin } from "../../../core/index.ts";
import type { CountRequest } from "../contract/wire-format.ts";
import { exactly, type Patch } from "../json/patch.ts";
import { scanObject } from "../json/scan.ts";
import type { Allowance } from "./allowance.ts";

/** How an API is asked to count a request's input. */
export interface Counting {
  url: string;
  body: Patch;
  /** The member of the reply that holds the count. */
  member: string;
  /** Tokens that the call itself may have beyond the count. */
  margin?: number;
}

export function countRequest(
  { url, body, member, margin = 0 }: Counting,
  { readings, hosted }: Allowance,
): CountRequest {
  return {
    url,
    body: exactly(body).raw,
    read(reply) {
      const count = scanObject(reply)?.get(member)?.number;
      // Some gateways answer 0 for a model that they cannot count for.
      if (!isTokenCount(count) || count === 0) return undefined;
      return Math.ceil((withCountMargin(count) + margin) * readings + hosted);
    },
  };
}
