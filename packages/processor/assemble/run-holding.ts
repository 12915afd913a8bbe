import { hexOf } from "../binary/index.ts";
import type { Span } from "../dialects/index.ts";
import type { Group } from "./group.ts";
import type { Node } from "./node.ts";
import { groupsOfTrace } from "./runs-of-trace.ts";

/**
 * The id of the run that a span is now part of. Another instrumentation's run changes its id as spans come: first it
 * is its first step's, then its agent's, then that of a larger agent. A link to the run may hold any of these.
 */
export function runHolding(spans: readonly Span[], spanId: string): string | undefined {
  const { tree, groups } = groupsOfTrace(spans);
  const named = tree.byStart.find(({ span }) => hexOf(span.id) === spanId);
  if (!named) return undefined;
  const groupOf = new Map<Node | undefined, Group>();
  for (const group of groups) {
    for (const node of group.members) groupOf.set(node, group);
    if (group.anchor) groupOf.set(group.anchor, group);
  }
  const near = new Set([named]);
  for (const node of tree.topDown) if (node.parent && near.has(node.parent)) near.add(node);
  for (let node = named.parent; node; node = node.parent) near.add(node);
  const group = groupOf.get([...near].find((node) => groupOf.has(node)));
  return group && hexOf(group.id);
}
