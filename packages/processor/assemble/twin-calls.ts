import { allInput, allOutput } from "../../core/index.ts";
import { isOurs, type Role, type Span } from "../dialects/index.ts";
import { haveOtherIds, isFuller, isSameSource, usageOf } from "./compare-calls.ts";
import type { Node } from "./node.ts";
import type { Tree } from "./tree.ts";

/** A start is often in whole milliseconds, so two records of a quick call can seem not to overlap. */
export const SLACK_MS = 1;
/** More calls in flight than this are matched by their ids alone. */
const MAX_IN_FLIGHT = 512;

/** One call, and every instrumentation's record of it. */
interface Twins {
  kept: Node;
  seenBy: Span[];
}

/** Marks the calls that a second instrumentation recorded beside the first, not inside or around it. */
export function markTwinRepeats(tree: Tree): void {
  if (tree.crossReferences.length > 0) markRecordedElsewhere(tree);
  if (hasTwoSources(tree.byStart, "model")) markTwins(tree.byStart, "model");
  if (hasTwoSources(tree.byStart, "tool")) markTwins(tree.byStart, "tool");
}

function hasTwoSources(nodes: Node[], role: Role): boolean {
  let first: Span | undefined;
  for (const { span } of nodes) {
    if (span.role !== role) continue;
    first ??= span;
    if (!isSameSource(span, first)) return true;
  }
  return false;
}

function markRecordedElsewhere({ crossReferences, topDown }: Tree): void {
  const replies = new Set(crossReferences.map(({ call }) => call?.callId || undefined));
  const callers = new Set(crossReferences.map(({ parentId }) => parentId));
  for (const node of topDown.toReversed()) {
    const { span } = node;
    const isCaller = callers.has(span.id);
    // Other spans of the same call may lie around the one that was active.
    if (isCaller && (span.role === "model" || span.role === "plain")) callers.add(span.parentId);
    if (span.role === "model" && !isOurs(span)) node.repeats ||= isCaller || replies.has(span.call?.callId);
  }
}

function markTwins(byStart: Node[], role: Role): void {
  const calls = byStart.filter((node) => node.span.role === role && !node.repeats);

  // Ids go first, so that a guess from times and counts never takes a call whose twin is certain.
  const byId = new Map<number, Twins>();
  const matchedById: Twins[] = [];
  for (const node of calls) {
    const callId = node.span.call?.callId ?? 0;
    const known = byId.get(callId);
    if (known && isNewSource(known, node.span) && agree(known.kept.span, node.span)) join(known, node);
    else {
      const twins = { kept: node, seenBy: [node.span] };
      matchedById.push(twins);
      if (callId !== 0) byId.set(callId, twins);
    }
  }

  let inFlight: Twins[] = [];
  for (const twins of matchedById) {
    const { span } = twins.kept;
    inFlight = inFlight.filter(({ kept }) => kept.span.end + SLACK_MS >= span.start).slice(-MAX_IN_FLIGHT);
    const match = inFlight.find(
      (other) =>
        looksAlike(other.kept.span, span) && twins.seenBy.every((record) => isNewSource(other, record)),
    );
    if (match) join(match, twins.kept);
    else inFlight.push(twins);
  }
}

const isNewSource = ({ seenBy }: Twins, span: Span): boolean =>
  seenBy.every((record) => !isSameSource(record, span) && !(isOurs(record) && isOurs(span)));

function join(twins: Twins, node: Node): void {
  const { kept } = twins;
  const isBetter = isOurs(node.span) || (!isOurs(kept.span) && isFuller(node.span, kept.span));
  (isBetter ? kept : node).repeats = true;
  if (isBetter) twins.kept = node;
  twins.seenBy.push(node.span);
}

/** We saw no usage, so our counts need not resemble the provider's. */
const isOurEstimate = (span: Span): boolean => isOurs(span) && span.call?.basis === "estimated";

/** Whether their usage could be of one reply. A gateway or a mock may give one id to many. */
function agree(a: Span, b: Span): boolean {
  const [first, second] = [a.call?.tokens, b.call?.tokens];
  if (!first || !second || usageOf(a) === 0 || usageOf(b) === 0) return true;
  if (isOurEstimate(a) || isOurEstimate(b)) return true;
  return allInput(first) === allInput(second) || first.input === second.input;
}

/** For two calls at about the same time. */
function looksAlike(a: Span, b: Span): boolean {
  const shared = Math.min(a.end, b.end) - Math.max(a.start, b.start);
  // A call that begins as another ends is the next one.
  if (shared + SLACK_MS < Math.min(a.end - a.start, b.end - b.start) / 2) return false;
  if (a.role === "tool") return a.name === b.name && !haveOtherIds(a, b);
  // We see every call, so an id that is not ours was made up by a framework.
  if (haveOtherIds(a, b) && !isOurs(a) && !isOurs(b)) return false;
  const [first, second] = [a.call?.tokens, b.call?.tokens];
  const measured = !isOurEstimate(a) && !isOurEstimate(b);
  if (first && second && measured && usageOf(a) > 0 && usageOf(b) > 0) {
    return agree(a, b) && (allOutput(first) === allOutput(second) || first.output === second.output);
  }
  return a.name.includes(b.name) || b.name.includes(a.name);
}
