/** What names a run. Absent text is "". */
export interface Labels {
  taskClass: string;
  /** On a worker's spans: the class of the outermost run, where that differs. */
  rootClass: string;
  taskId: string;
  jobId: string;
  tenant: string;
  user: string;
  entryPoint: string;
  route: string;
  method: string;
  /** The LangGraph node. */
  node: string;
  /** The model that a span names for the calls under it. */
  model: string;
}

export const NO_LABELS: Labels = {
  taskClass: "",
  rootClass: "",
  taskId: "",
  jobId: "",
  tenant: "",
  user: "",
  entryPoint: "",
  route: "",
  method: "",
  node: "",
  model: "",
};

/** The first's labels, with the second's where it has none. */
export function mergeLabels(first: Labels, second: Labels): Labels {
  if (first === second || second === NO_LABELS) return first;
  if (first === NO_LABELS) return second;
  return {
    taskClass: first.taskClass || second.taskClass,
    taskId: first.taskId || second.taskId,
    rootClass: first.rootClass || second.rootClass,
    jobId: first.jobId || second.jobId,
    tenant: first.tenant || second.tenant,
    user: first.user || second.user,
    entryPoint: first.entryPoint || second.entryPoint,
    route: first.route || second.route,
    method: first.method || second.method,
    node: first.node || second.node,
    model: first.model || second.model,
  };
}
