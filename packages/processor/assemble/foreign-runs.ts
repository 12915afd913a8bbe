import { usageOf } from "./compare-calls.ts";
import { type Group, runDuring, startOf } from "./group.ts";
import type { Node } from "./node.ts";
import { isRooted, sortByStart, type Tree } from "./tree.ts";

/**
 * Finds the runs among steps that name none. A run is an outermost agent, or the chain around it. Steps outside
 * any agent make a run of their job or their request, which then takes in the runs under it, or else of the
 * trace's root.
 */
export function groupForeignSteps(steps: Node[], tree: Tree): Group[] {
  let groups: Group[] = [];
  const byAnchor = new Map<Node, Group>();
  const groupAt = (anchor: Node): Group => {
    let group = byAnchor.get(anchor);
    if (!group) {
      const ended = isRooted(anchor, tree) || !expectsParent(anchor.top) ? "yes" : "likely";
      group = { id: anchor.span.id, ours: false, anchor, ended, members: [] };
      byAnchor.set(anchor, group);
      groups.push(group);
    }
    return group;
  };
  /** The chains that are around an agent. */
  let workflows: Set<Node> | undefined;
  for (const { agent, chain } of steps)
    if (agent && chain) workflows = (workflows ?? new Set<Node>()).add(chain);
  const agentOf = ({ agent, chain }: Node): Node | undefined =>
    chain && workflows?.has(chain) ? chain : agent;
  for (const node of steps) {
    const around = node.job ?? node.request;
    if (around && !agentOf(node)) groupAt(around);
  }
  const anchorOf = (node: Node): Node | undefined => {
    const agent = agentOf(node);
    const { request, job, top } = agent ?? node;
    if (request && byAnchor.has(request)) return request;
    if (job && byAnchor.has(job)) return job;
    return agent ?? (isRooted(node, tree) && (!top.span.call || top.span.role === "chain") ? top : undefined);
  };

  const strays: Node[] = [];
  for (const node of steps) {
    const anchor = anchorOf(node);
    (anchor ? groupAt(anchor).members : strays).push(node);
  }
  if (strays.length > 0 || groups.some((group) => !isRooted(group.anchor as Node, tree))) {
    // An agent or a root with no steps under it may be the one that the cut-off spans belong to.
    for (const node of tree.byStart) if (node.agent === node) groupAt(anchorOf(node) as Node);
    const root = tree.byStart.find((node) => !node.parent && !node.span.call && isRooted(node, tree));
    groups = placeCutOff([...groups], strays, root && (() => groupAt(root)), tree);
  }
  return groups.filter((group) => isRun(group, tree));
}

function isRun({ anchor, members }: Group, { crossReferences }: Tree): boolean {
  // A lone call that failed spent nothing. Mostly it is an SDK's own record of a step that we refused.
  const only = !anchor && members.length === 1 ? members[0]?.span : undefined;
  if (only?.outcome === "error" && usageOf(only) === 0) return false;
  // Where we recorded the model calls in another trace, we recorded the tools there too.
  return members.some(({ span }) => crossReferences.length === 0 || span.role !== "tool");
}

const expectsParent = ({ span }: Node): boolean => span.localParent && span.role !== "request";

/** Places the spans whose ancestors are missing, by when they happened. */
function placeCutOff(
  known: Group[],
  strays: Node[],
  rootGroup: (() => Group) | undefined,
  tree: Tree,
): Group[] {
  const rooted = known.filter((group) => isRooted(group.anchor as Node, tree));
  const findRooted = runDuring(rooted);
  const loose = known.filter((group) => {
    if (isRooted(group.anchor as Node, tree)) return false;
    const { start, end } = (group.anchor as Node).span;
    return !moveInto(group.members, findRooted(start, end));
  });
  const rest = strays.filter((node) => !moveInto([node], findRooted(node.span.start, node.span.start)));
  const groups = new Set([...rooted, ...loose]);

  const first = rest[0];
  if (first) {
    const lastStart = (rest.at(-1) as Node).span.start;
    // A run with the same missing parent as the steps is beside them, not around them.
    const hosts = loose.filter(({ anchor }) => anchor?.top.span.parentId !== first.top.span.parentId);
    if (rootGroup) hosts.push(rootGroup());
    const host = runDuring(hosts)(first.span.start, lastStart) ?? runOf(rest, tree);
    moveInto(rest, host);
    groups.add(host);
    // A supervisor's steps come before the sub-agents that end while it is still at work.
    for (const group of host.ended === "no" ? loose : []) {
      if (startOf(group) > first.span.start && moveInto(group.members, host)) groups.delete(group);
    }
  }
  for (const group of groups) sortByStart(group.members);
  return [...groups];
}

/** Steps with no span around them. If none has a parent to wait for, they are all there is. */
function runOf(steps: Node[], tree: Tree): Group {
  const ended = steps.every((node) => isRooted(node, tree)) ? "yes" : "no";
  return { id: (steps[0] as Node).span.id, ours: false, anchor: undefined, ended, members: [] };
}

/** Adds the nodes to `host`, and says whether there is one. */
function moveInto(nodes: Node[], host: Group | undefined): boolean {
  if (host) for (const node of nodes) host.members.push(node);
  return host !== undefined;
}
