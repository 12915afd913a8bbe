import { randomUUID } from "node:crypto";
import { isTokenCount } from "../../../core/index.ts";
import type { ModelRequest, WireCall, WireFormat } from "../contract/wire-format.ts";
import { type Json, scanObject } from "../json/scan.ts";

/** A format whose requests are JSON objects posted to `path`. */
export function jsonFormat(
  path: RegExp,
  read: (call: WireCall, body: Json) => ModelRequest | undefined,
): WireFormat {
  return {
    path,
    read(call) {
      const body = scanObject(call.body);
      return body && read(call, body);
    },
  };
}

/** A cap or a count as written, unless it is one that stands for "no limit", such as -1. */
export function countOf(node: Json | undefined): number | undefined {
  const count = node?.number;
  return isTokenCount(count) && count > 0 ? count : undefined;
}

/** An id for a reply that we write ourselves. */
export const answerId = (prefix: string): string => prefix + randomUUID().replaceAll("-", "");
