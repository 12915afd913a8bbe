import { NO_SPAN } from "../binary/index.ts";
import { mergeLabels, NO_LABELS, type Span, VERCEL_AI } from "../dialects/index.ts";
import { Node } from "./node.ts";
import { NodesById } from "./nodes-by-id.ts";
import { parentsFirst } from "./parents-first.ts";

/** The spans of a trace, each once. Nothing in it depends on the order in which they came. */
export interface Tree {
  byId: NodesById;
  byStart: Node[];
  topDown: Node[];
  /** The calls that we recorded in another trace. */
  crossReferences: Span[];
}

export function treeOf(spans: readonly Span[]): Tree {
  const byId = new NodesById(spans.length);
  let nodes: Node[] = [];
  const crossReferences: Span[] = [];
  let hasCopies = false;
  for (const span of spans) {
    if (span.role === "crossReference") {
      crossReferences.push(span);
      continue;
    }
    const node = new Node(span);
    nodes.push(node);
    const copy = byId.set(node);
    hasCopies ||= copy !== undefined;
    // Of two versions of a span, the one that ends later knows more.
    if (copy && copy.span.end > span.end) byId.set(copy);
  }
  if (hasCopies) nodes = nodes.filter((node) => byId.get(node.span.id) === node);
  const byStart = sortByStart(nodes);
  let previous: Node | undefined;
  for (const node of byStart) {
    const { parentId } = node.span;
    node.parent = previous?.span.parentId === parentId ? previous.parent : byId.get(parentId);
    previous = node;
  }
  // Spans whose parents form a cycle go under the root.
  const cut: Node[] = [];
  let topDown = parentsFirst(byStart, cut);
  const root = cut.length > 0 && byStart.find(({ span }) => span.parentId === NO_SPAN && !span.call);
  if (root) {
    for (const node of cut) node.parent = root;
    topDown = [root, ...topDown.filter((node) => node !== root)];
  }
  for (const node of topDown) inherit(node, byId);
  return { byId, byStart, topDown, crossReferences };
}

const inOrder = ({ span: a }: Node, { span: b }: Node): number =>
  a.start - b.start || a.end - b.end || (a.id < b.id ? -1 : 1);

/** Spans mostly come nearly sorted, and a short list is then done sooner by insertion. */
export function sortByStart(nodes: Node[]): Node[] {
  if (nodes.length > 32) return nodes.sort(inOrder);
  for (let i = 1; i < nodes.length; i++) {
    const node = nodes[i] as Node;
    let at = i;
    for (; at > 0 && inOrder(nodes[at - 1] as Node, node) > 0; at--) nodes[at] = nodes[at - 1] as Node;
    nodes[at] = node;
  }
  return nodes;
}

function inherit(node: Node, byId: NodesById): void {
  const { span, parent } = node;
  const { role } = span;
  if (parent && role === "execution" && span.outcome === "error") parent.failed = true;
  node.top = parent?.top ?? node;
  node.inTool = role === "tool" || parent?.inTool === true;
  node.agent = parent?.agent ?? (role === "agent" && !node.inTool ? node : undefined);
  node.chain = parent?.chain ?? (role === "chain" && !node.agent && !node.inTool ? node : undefined);
  node.request = parent?.request ?? (role === "request" ? node : undefined);
  if (node.request !== node) node.job = parent?.job ?? (startsJob(node) ? node : undefined);
  // A framework's loop inside a tool is a sub-agent, whether or not it says so.
  const isAgent = role === "agent" || (role === "chain" && parent?.span.role === "tool");
  node.owner = isAgent ? node : parent?.owner;
  node.lease = role === "lease" ? node : parent?.lease;
  node.labels = mergeLabels(span.labels, parent?.labels ?? NO_LABELS);
  node.runId = role === "run" ? span.id : span.runId || parent?.runId || NO_SPAN;
  if (span.rootId) node.rootId = span.rootId;
  else if (span.runId && span.runId === parent?.runId) node.rootId = parent.rootId;
  else if (span.runId) node.rootId = byId.get(span.runId)?.rootId || span.runId;
  else node.rootId = role === "run" ? span.id : (parent?.rootId ?? NO_SPAN);
}

/** The AI SDK labels every call, so its spans say nothing of where a job begins. */
const startsJob = ({ span, parent, agent, inTool }: Node): boolean =>
  (span.role === "plain" || (span.role === "chain" && span.dialect !== VERCEL_AI)) &&
  span.labels.taskClass !== "" &&
  span.parentId !== NO_SPAN &&
  !(parent?.labels.taskClass || agent || inTool);

/** Whether no ancestor of the node is still to come. */
export const isRooted = ({ top }: Node, tree: Tree): boolean =>
  top.span.parentId === NO_SPAN || tree.byId.get(top.span.parentId) !== undefined;
