import { basename } from "node:path";
import { type Context, trace } from "@opentelemetry/api";
import {
  type Account,
  asPartOfTask,
  type CeilingsInput,
  type Policy,
  type RunFacts,
} from "../../core/index.ts";
import type { RemoteParent, RunLabels } from "./identity.ts";
import type { Boundary } from "./result.ts";
import type { Run, RunInit } from "./run.ts";
import { scopeOf } from "./scope.ts";

export interface RunNaming {
  /** Picks the policy and groups the run with its like. By default the parent's, or by `match` rules. */
  taskClass?: string | undefined;
  /** Which task of a test set this is. `runledger compare` pairs the runs that have the same one. */
  taskId?: string | undefined;
  tenant?: string | undefined;
  user?: string | undefined;
  /** The route, queue or command that started the run. */
  entryPoint?: string | undefined;
  /** Beat the task class's ceilings, one by one. */
  ceilings?: CeilingsInput | undefined;
  /** Such as a job id. Runs of one task class with the same id share one budget, so a retried job resumes. */
  id?: string | undefined;
}

/** What a boundary knows of the run that it opens. */
export interface Opening extends RunNaming {
  boundary: Boundary;
  /** For `match` rules, and for naming a run that has no task class. */
  facts?: RunFacts | undefined;
  parent?: Run | undefined;
  /** The context that the run's span starts in; by default the active one. */
  context?: Context | undefined;
  /** Names the budget that it shares with other runs, if its `id` alone does not. */
  budgetId?: string | undefined;
  /** In place of a parent. */
  remoteParent?: RemoteParent | undefined;
  /** What its supervisor has awarded it. */
  award?: Account | undefined;
}

type OpeningIn = Opening & { context: Context };

/** Work that outlives its request keeps the request's labels. */
const entryOf = ({ parent, context }: OpeningIn) => (parent ? undefined : scopeOf(context).entry);

const factsOf = (opening: OpeningIn): RunFacts => ({ ...entryOf(opening)?.facts, ...opening.facts });

export function labelsOf(opening: OpeningIn, policy: Policy, env: NodeJS.ProcessEnv): RunLabels {
  const { parent } = opening;
  const entry = entryOf(opening);
  const facts = factsOf(opening);
  // Nobody named the run of a process, so the requests in it are still matched to a class and a tenant.
  const inherited = parent?.boundary === "process" ? undefined : parent?.labels;
  const matched = policy.classify({ service: env.OTEL_SERVICE_NAME, ...facts });
  const taskClass =
    opening.taskClass ||
    inherited?.taskClass ||
    matched.taskClass ||
    env.RUNLEDGER_TASK_CLASS ||
    facts.template ||
    facts.agent ||
    "default";
  return {
    taskClass,
    taskId: opening.taskId || parent?.labels.taskId || env.RUNLEDGER_TASK_ID || undefined,
    tenant: opening.tenant ?? inherited?.tenant ?? matched.tenant ?? "",
    user: opening.user ?? inherited?.user ?? matched.user ?? "",
    entryPoint:
      opening.entryPoint ?? inherited?.entryPoint ?? entry?.entryPoint ?? basename(process.argv[1] ?? ""),
  };
}

/** Names a run, and gives it its class's policy and its place in a trace. */
export function describeRun(opening: OpeningIn, policy: Policy, env: NodeJS.ProcessEnv): RunInit {
  const { boundary, parent, remoteParent, context: given } = opening;
  const labels = labelsOf(opening, policy, env);
  const { taskClass } = labels;

  // A child of its parent's class is a part of the same task. It has the same ceilings, and no reserve of its own.
  const sameTask = parent !== undefined && taskClass === parent.labels.taskClass;
  const ceilings =
    sameTask && parent.ceilings ? { ...parent.ceilings, ...opening.ceilings } : opening.ceilings;
  const ofClass = policy.forClass(taskClass, ceilings && { ceilings });

  const inParentsTrace = !parent || parent.traceId === trace.getSpanContext(given)?.traceId;
  return {
    boundary,
    labels,
    key: opening.id,
    budgetId: opening.budgetId ?? opening.id,
    agent: factsOf(opening).agent,
    parent,
    remoteParent,
    policy,
    classPolicy: sameTask ? asPartOfTask(ofClass) : ofClass,
    ceilings,
    context: remoteParent?.within(given) ?? (inParentsTrace ? given : parent.context),
  };
}
