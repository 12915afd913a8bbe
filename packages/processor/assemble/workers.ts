import { NO_SPAN, type SpanId } from "../binary/index.ts";
import type { RunReport } from "../dialects/index.ts";
import type { Group } from "./group.ts";
import type { Node } from "./node.ts";
import { parentsFirst } from "./parents-first.ts";
import type { Tree } from "./tree.ts";

/** A child run or sub-agent, while its run is being put together. */
export interface WorkerDraft {
  name: string;
  service: string | undefined;
  parent: WorkerDraft | undefined;
  placed: boolean;
  /** Its place in the run's workers. */
  index: number;
  start: number;
  end: number;
  /** Its own span and what that says, once it has come. */
  node: Node | undefined;
  report: RunReport | undefined;
}

export interface WorkerDrafts {
  /** Parents first. */
  list: WorkerDraft[];
  /** The worker that took a step; undefined for the run itself. */
  of(node: Node): WorkerDraft | undefined;
}

const NONE: WorkerDrafts = { list: [], of: () => undefined };

export function workersOf(group: Group, tree: Tree): WorkerDrafts {
  const idOf = (node: Node | undefined): SpanId => {
    const id = (group.ours ? node?.runId : node?.owner?.span.id) ?? NO_SPAN;
    return id === group.id ? NO_SPAN : id;
  };
  if (!group.members.some(idOf)) return NONE;
  const parentIdOf = (node: Node): SpanId => {
    if (!group.ours) return idOf(node.parent);
    return node.span.runId === group.id ? NO_SPAN : node.span.runId;
  };

  const home = (group.anchor ?? group.members.find((node) => !idOf(node)))?.span.origin.service;
  const serviceOf = ({ span, lease }: Node): string | undefined => {
    const { service } = span.origin;
    // An OpenTelemetry SDK gives this name to a service that has none.
    const named = service !== "" && !service.startsWith("unknown_service");
    return named && service !== home && (home !== undefined || group.ours) ? service : lease?.span.name;
  };

  const byId = new Map<string, WorkerDraft>();
  for (const member of group.members) {
    const { start, end } = member.span;
    let below: WorkerDraft | undefined;
    for (let id = idOf(member); id; ) {
      const known = byId.get(id);
      const node = tree.byId.get(id);
      const name = node ? node.span.name : member.labels.taskClass;
      const draft = known ?? {
        name: name || "worker",
        service: serviceOf(node ?? member),
        parent: undefined,
        placed: false,
        index: 0,
        start: node?.span.start ?? start,
        end: node?.span.end ?? end,
        node,
        report: node?.span.report,
      };
      if (!node) draft.end = Math.max(draft.end, end);
      if (below) below.parent = draft;
      byId.set(id, draft);
      below = draft;
      id = node && !known ? parentIdOf(node) : NO_SPAN;
    }
  }
  const list = parentsFirst([...byId.values()]);
  list.forEach((draft, index) => {
    draft.index = index;
  });
  return { list, of: (node) => byId.get(idOf(node)) };
}
