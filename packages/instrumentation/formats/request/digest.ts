import { crc32 } from "node:zlib";
import type { Json } from "../json/scan.ts";

const LAYOUT = new Set([
  "role",
  "type",
  "cache_control",
  "cachePoint",
  "prompt_cache_breakpoint",
  "providerOptions",
]);

/**
 * Digests what a value says and not how it is laid out: the order of members, cache markers, and whether
 * a text is a string or a list of one block all change between the turns of one conversation.
 */
export function digest(value: Json): number {
  let sum = 0;
  value.walk((node) => {
    if (LAYOUT.has(node.key)) return "skip";
    if (!node.isObject && !node.isArray) sum = (sum + crc32(node.raw)) | 0;
    return "enter";
  });
  return sum;
}
