import type { Policy, RunSummary } from "../../core/index.ts";
import { mergeLabels, NO_LABELS } from "../dialects/index.ts";
import type { Group } from "./group.ts";
import type { Node } from "./node.ts";

type RunName = Pick<
  RunSummary,
  "taskClass" | "taskId" | "jobId" | "tenant" | "user" | "entryPoint" | "service" | "serviceVersion"
>;

/** Labels come from the run's span or one above it, else from its steps, else from its resource. */
export function nameRun({ anchor, members, id, ours }: Group, policy: Policy): RunName {
  // A worker has a class of its own. So without the run's span, a step of the run itself is preferred to a worker's.
  const lead = anchor ?? members.find((node) => !ours || node.runId === id) ?? (members[0] as Node);
  const { service, serviceVersion, labels: ofResource } = lead.span.origin;
  let labels = lead.labels;
  let last = NO_LABELS;
  for (const member of ours && anchor ? [] : members) {
    // While a supervisor's span has not come, the class of a sub-agent that has ended says nothing of its own.
    const ofSubAgent = !ours && !anchor && member.owner !== undefined;
    const given = ofSubAgent ? { ...member.labels, taskClass: "", route: "" } : member.labels;
    if (given !== last) labels = mergeLabels(labels, given);
    last = given;
  }
  const { taskClass, rootClass, taskId, tenant, user, entryPoint, route, method } = mergeLabels(
    labels,
    ofResource,
  );

  const agent = ours ? "" : agentOf(anchor, members[0]);
  const classify = (): string => {
    const model = members.find(({ span }) => span.role === "model")?.span.call;
    const matched = policy.classify({
      route: route || undefined,
      method: method || undefined,
      agent: agent || undefined,
      model: model?.requestModel || model?.model || undefined,
      service: service || undefined,
    }).taskClass;
    // The route `/` says nothing of the task.
    return matched || (route !== "/" && route) || agent || service || "default";
  };
  return {
    taskClass: (ours && !anchor && rootClass) || taskClass || classify(),
    taskId: taskId || undefined,
    jobId: anchor?.span.labels.jobId || undefined,
    tenant,
    user,
    entryPoint: entryPoint || (route ? `${method} ${route}`.trim() : agent),
    service,
    serviceVersion,
  };
}

/** The run's agent, or the outermost named chain around its first step. */
function agentOf(anchor: Node | undefined, first: Node | undefined): string {
  if (anchor?.span.role === "agent") return anchor.span.name;
  let name = "";
  for (let node = first; node; node = node === anchor ? undefined : node.parent) {
    const { span, inTool } = node;
    if (!inTool && (span.role === "chain" || span.role === "agent")) name = span.name || name;
  }
  return name;
}
