import { allOutput } from "../../core/index.ts";
import { isOurs, type Span } from "../dialects/index.ts";
import { haveOtherIds, isFuller, isSameSource, usageOf } from "./compare-calls.ts";
import type { Node } from "./node.ts";
import { countStartedBy } from "./started-by.ts";
import { isRooted, type Tree } from "./tree.ts";

/** One call is never this many attempts. The limit keeps a deep, wide trace from taking quadratic time. */
const MAX_INNER_CALLS = 64;

/** What is counted below a span. */
interface Below {
  tokens: number;
  /** The part of `tokens` that is under a tool. */
  inTools: number;
  /** Whether anything but a tool states a cost. */
  paid: boolean;
  /** The calls that have no tool or agent between them and the span. */
  calls: Node[];
}

/** Marks the spans that repeat what a span inside or around them says. */
export function markNestedRepeats(tree: Tree): void {
  if (!tree.topDown.some(mayRepeat)) return;
  const belowEach = new Map<Node, Below>();
  const strays = tree.byStart.filter((node) => isStrayUsage(node, tree));
  for (const node of tree.topDown.toReversed()) {
    const below = belowEach.get(node) ?? { tokens: 0, inTools: 0, paid: false, calls: [] };
    const { span, parent } = node;
    if (span.role === "model") markModelRepeats(node, below);
    else if (span.role === "tool") markToolRepeats(node, below);
    else if (span.call && span.role !== "lease") {
      // The steps of an agent may be ours, beside it, or cut off from it by spans that were never exported.
      const addsNothing = span.call.cost > 0 ? below.paid : usageOf(span) === 0;
      node.repeats = below.tokens > 0 || addsNothing || anyDuring(strays, span);
      if (!node.repeats) below.tokens = usageOf(span);
    }
    below.paid ||= span.role !== "tool" && (span.call?.cost ?? 0) > 0;
    if (span.role === "agent") below.calls = [];
    if (!parent) continue;
    const above = belowEach.get(parent);
    if (!above) belowEach.set(parent, below);
    else {
      above.tokens += below.tokens;
      above.inTools += below.inTools;
      above.paid ||= below.paid;
      for (const call of below.calls) if (above.calls.length < MAX_INNER_CALLS) above.calls.push(call);
    }
  }
}

/** Most traces have neither a span inside a call nor usage on anything but a call. */
const mayRepeat = ({ span, parent }: Node): boolean =>
  parent?.span.call !== undefined ||
  (span.call !== undefined && (span.role === "agent" || span.role === "chain"));

const isStrayUsage = (node: Node, tree: Tree): boolean =>
  node.span.role === "model" &&
  usageOf(node.span) > 0 &&
  (isOurs(node.span) || (!node.agent && !isRooted(node, tree)));

function anyDuring(byStart: Node[], { start, end }: Span): boolean {
  const next = byStart[countStartedBy(byStart, start - 1, (node) => node.span.start)];
  return next !== undefined && next.span.start <= end;
}

function markModelRepeats(node: Node, below: Below): void {
  const outer = node.span;
  const own = usageOf(outer);
  const inner = below.calls.filter(({ span }) => span.role === "model" && !isAnotherReply(outer, span));
  const copies = inner.filter(({ span }) => !isOurs(span));
  const unpriced = !isOurs(outer) && own > 0 ? onlyUnpricedReply(inner) : undefined;
  if (unpriced) {
    unpriced.repeats = true;
    node.replaces = unpriced.span;
    node.runId = unpriced.runId;
    node.rootId = unpriced.rootId;
    below.tokens -= usageOf(unpriced.span);
  } else if (isOurs(outer) || (copies.length === inner.length && outranks(outer, copies))) {
    // Attempts that failed on the way to its reply are steps of their own.
    for (const copy of copies) {
      copy.repeats = isOurs(outer) || copy.span.outcome === "ok" || outer.outcome !== "ok";
      if (copy.repeats) below.tokens -= usageOf(copy.span);
    }
  } else node.repeats = inner.length > 0 || (own === below.tokens && own > below.inTools);
  if (node.repeats) return;
  below.tokens += own;
  below.calls = [node];
}

/** Our record of the one reply among these attempts, if we could not price it. */
function onlyUnpricedReply(attempts: Node[]): Node | undefined {
  const [only, ...others] = attempts.filter(({ span }) => span.outcome === "ok");
  return only && others.length === 0 && isOurs(only.span) && only.span.call?.basis === "unpriced"
    ? only
    : undefined;
}

/** An instrumentation that leaves its context open makes each call the parent of the next. */
const isAnotherReply = (outer: Span, inner: Span): boolean =>
  isSameSource(outer, inner) && haveOtherIds(outer, inner);

/** The inner span is nearer to the provider, and wins unless the outer one knows more of the same reply. */
function outranks(outer: Span, inner: Node[]): boolean {
  const [only, ...others] = inner.filter(({ span }) => usageOf(span) > 0);
  const tokens = outer.call?.tokens;
  if (!tokens || usageOf(outer) === 0 || inner.length === 0 || others.length > 0) return false;
  const innerTokens = only?.span.call?.tokens;
  return !innerTokens || (allOutput(tokens) === allOutput(innerTokens) && isFuller(outer, only.span));
}

function markToolRepeats(node: Node, below: Below): void {
  const outer = node.span;
  const inner = below.calls.filter(
    ({ span }) =>
      span.role === "tool" && span.name === outer.name && (isBare(span) || !isSameSource(span, outer)),
  );
  below.inTools = below.tokens;
  if (isOurs(outer) || inner.every(({ span }) => isBare(span)))
    for (const copy of inner) copy.repeats = !isOurs(copy.span);
  else node.repeats = inner.length > 0;
  below.calls = node.repeats ? inner : [node];
}

/** A span that only names its tool, as each end of an MCP call does. */
const isBare = ({ dialect, call }: Span): boolean => dialect < 0 && !call?.args;
