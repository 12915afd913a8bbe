import { groupForeignSteps } from "./foreign-runs.ts";
import { type Group, runDuring } from "./group.ts";
import type { Node } from "./node.ts";
import { sortByStart, type Tree } from "./tree.ts";

/** Sorts a trace's steps into runs. Our own spans name their run; the others' runs are worked out. */
export function groupRuns(tree: Tree): Group[] {
  const named: Node[] = [];
  const foreign: Node[] = [];
  for (const node of tree.byStart) {
    const { span } = node;
    if (span.role === "run" || (span.call && !node.repeats)) (node.rootId ? named : foreign).push(node);
  }
  if (named.length === 0) return foreign.length > 0 ? groupForeignSteps(foreign, tree) : [];

  const byRoot = groupByRoot(named);
  const groups = [...byRoot.values()];
  const left = foreign.length > 0 ? adoptSteps(groups, foreign) : foreign;
  if (left.length === 0) return groups;
  for (const theirs of groupForeignSteps(left, tree)) {
    // A span stands for one run at most.
    const same = byRoot.get(theirs.id);
    if (same) same.members = sortByStart(same.members.concat(theirs.members));
    else groups.push(theirs);
  }
  return groups;
}

function groupByRoot(nodes: Node[]): Map<string, Group> {
  const byRoot = new Map<string, Group>();
  let group: Group | undefined;
  for (const node of nodes) {
    const { span, rootId } = node;
    if (group?.id !== rootId) group = byRoot.get(rootId);
    if (!group) {
      group = { id: rootId, ours: true, anchor: undefined, ended: "no", members: [] };
      byRoot.set(rootId, group);
    }
    if (span.id === rootId && span.role === "run") {
      group.anchor = node;
      group.ended = "yes";
    } else group.members.push(node);
  }
  return byRoot;
}

/** A step that another instrumentation saw in a service while a run of ours went on there is that run's. */
function adoptSteps(ours: Group[], foreign: Node[]): Node[] {
  const find = runDuring(ours);
  const adopted: [Group, Node][] = [];
  const left = foreign.filter((node) => {
    const middle = (node.span.start + node.span.end) / 2;
    const group = find(middle, middle);
    const sample = group?.anchor ?? group?.members[0];
    if (!group || sample?.span.origin.service !== node.span.origin.service) return true;
    adopted.push([group, node]);
    return false;
  });
  for (const [group, node] of adopted) group.members.push(node);
  for (const group of ours) sortByStart(group.members);
  return left;
}
