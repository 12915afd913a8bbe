import { type JsonText, type Patch, patched } from "../json/patch.ts";
import type { Json } from "../json/scan.ts";

/** A tool choice of "none" alone is not enough: some models call a tool all the same, and the call then fails. */
export const FINAL_WORDS =
  "No more tools can be used for this reply. Answer now with what you have, in the form that was asked for, " +
  "and say what is left undone.";

/** Those words, with the marks of their turn. */
export const FINAL_WORDS_TOKENS = 48;

/**
 * The tools that are kept. A cache marker on one that is dropped moves to the kept tool before it, or else to
 * the first, since the tools would otherwise be billed in full on every turn.
 *
 * @param markerOf The patch that gives another tool this one's marker, if it has one.
 */
export function keptTools(
  tools: readonly Json[],
  isKept: (tool: Json) => boolean,
  markerOf: (tool: Json) => Patch | undefined = cacheControlOf,
): (Json | JsonText)[] {
  const kept = tools.filter(isKept);
  const markers = new Map<Json | undefined, Patch>();
  for (const tool of tools) {
    const marker = !isKept(tool) && markerOf(tool);
    if (marker) markers.set(kept.findLast(({ start }) => start < tool.start) ?? kept[0], marker);
  }
  return kept.map((tool) => {
    const marker = markers.get(tool);
    return marker && !markerOf(tool) ? patched(tool, marker) : tool;
  });
}

/** Gateways take Claude's marker on a chat tool, or on the function inside it. */
function cacheControlOf(tool: Json): Patch | undefined {
  const own = tool.get("cache_control");
  if (own) return { cache_control: own };
  const inner = tool.get("function")?.get("cache_control");
  return inner && { function: { cache_control: inner } };
}
