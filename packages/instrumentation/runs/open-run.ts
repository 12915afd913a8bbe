import { basename } from "node:path";
import { type Context, trace } from "@opentelemetry/api";
import { type Account, asPartOfTask, type CeilingsInput, type RunFacts } from "../../core/index.ts";
import { activePolicy } from "../active-policy.ts";
import { limitsOn } from "../pools/limits.ts";
import { resumedBudget } from "../pools/resumed.ts";
import type { Borrowed } from "../swarm/borrowed.ts";
import { activeContext } from "../telemetry/index.ts";
import type { Boundary } from "./result.ts";
import { Run } from "./run.ts";
import { processRun, scopeOf } from "./scope.ts";

export interface RunNaming {
  /** Picks the policy and groups the run with its like. By default the parent's, or by `match` rules. */
  taskClass?: string | undefined;
  tenant?: string | undefined;
  user?: string | undefined;
  /** The route, queue or command that started the run. */
  entryPoint?: string | undefined;
  /** Beat the task class's ceilings, one by one. */
  ceilings?: CeilingsInput | undefined;
  /** Such as a job id. Runs of one task class with the same id share one budget, so a retried job resumes. */
  id?: string | undefined;
}

export interface Opening extends RunNaming {
  boundary: Boundary;
  /** For `match` rules, and for naming a run that has no task class. */
  facts?: RunFacts | undefined;
  parent?: Run | undefined;
  /** The context that the run's span starts in; by default the active one. */
  context?: Context | undefined;
  /** A lease from another process, in place of a parent. */
  borrowed?: Borrowed | undefined;
  award?: Account | undefined;
}

const ceilingsInCode = new WeakMap<Run, CeilingsInput>();

/** Names a run, gives it its class's policy and starts it. Every boundary opens its runs here. */
export function openRun(opening: Opening): Run {
  const { boundary, borrowed, id: key } = opening;
  const parent = borrowed ? undefined : (opening.parent ?? processRun());
  const given = opening.context ?? activeContext();
  // Work that outlives its request keeps the request's labels.
  const entry = parent ? undefined : scopeOf(given).entry;
  const facts = { ...entry?.facts, ...opening.facts };
  const context =
    borrowed?.within(given) ??
    (parent?.traceId === (trace.getSpanContext(given)?.traceId ?? "") ? given : (parent?.context ?? given));
  const policy = activePolicy();
  const inherited = parent?.labels;
  const matched = policy.classify({ service: process.env.OTEL_SERVICE_NAME, ...facts });
  const taskClass =
    opening.taskClass ||
    inherited?.taskClass ||
    matched.taskClass ||
    process.env.RUNLEDGER_TASK_CLASS ||
    facts.template ||
    facts.agent ||
    "default";
  const labels = {
    taskClass,
    tenant: opening.tenant ?? inherited?.tenant ?? matched.tenant ?? "",
    user: opening.user ?? inherited?.user ?? matched.user ?? "",
    entryPoint:
      opening.entryPoint ?? inherited?.entryPoint ?? entry?.entryPoint ?? basename(process.argv[1] ?? ""),
  };
  // A child of its parent's class is a part of the same task: it has the same ceilings, and its tail is reserved.
  const sameTask = parent !== undefined && taskClass === parent.labels.taskClass;
  const above = sameTask ? ceilingsInCode.get(parent) : undefined;
  const ceilings = above ? { ...above, ...opening.ceilings } : opening.ceilings;
  let classPolicy = policy.forClass(taskClass, ceilings && { ceilings });
  if (sameTask) classPolicy = asPartOfTask(classPolicy);
  const enforced = classPolicy.mode === "enforce";
  const resumed =
    key === undefined || !enforced
      ? undefined
      : resumedBudget(policy, `${taskClass} ${key}`, classPolicy.ceilings);
  const fixed = [...(resumed?.accounts ?? []), ...(opening.award ? [opening.award] : [])];
  const limited = policy.limits.length > 0;
  const pools = limited
    ? () => [...fixed, ...limitsOn(policy, labels, enforced)]
    : fixed.length > 0
      ? () => fixed
      : undefined;
  const run = new Run({
    boundary,
    labels,
    policy,
    classPolicy,
    parent,
    context,
    key,
    agent: facts.agent,
    pools,
    borrowed,
  });
  if (ceilings) ceilingsInCode.set(run, ceilings);
  if (resumed) run.onEnd(() => run.settlesWith(resumed.release()));
  return run;
}
