import {
  type Baseline,
  type Finding,
  fanOutOf,
  findPathologies,
  PATHOLOGY_KINDS,
  type Policy,
  type RunEvent,
  type RunRecord,
  type ShadowFinding,
  type Step,
  shadowVerdict,
  spentAfter,
  type Worker,
} from "../../core/index.ts";
import { hexOf } from "../binary/index.ts";
import { isOurs, type RunReport, type Span, type Totals } from "../dialects/index.ts";
import { markCacheMisses } from "./cache-misses.ts";
import type { Group } from "./group.ts";
import { groupRuns } from "./group-runs.ts";
import { nameRun } from "./name-run.ts";
import { markNestedRepeats } from "./nested-calls.ts";
import type { Node } from "./node.ts";
import { reconcile } from "./reconcile.ts";
import { msBetween, numberAttempts, stepOf } from "./steps.ts";
import { type Tree, treeOf } from "./tree.ts";
import { markTwinRepeats } from "./twin-calls.ts";
import { childrenOf } from "./workers.ts";

export interface AssembledRun extends Pick<Group, "ended" | "ours"> {
  /** Its status is `incomplete` while it has not ended, and its pathologies are left for `detect`. */
  run: RunRecord;
  report: RunReport | undefined;
}

/** The runs in the spans of one trace, however often and in whatever order each span was given. */
export function runsOfTrace(spans: readonly Span[], policy: Policy): { runs: AssembledRun[]; size: number } {
  const { tree, groups } = groupsOfTrace(spans);
  // Lists are filled in loops: `map` makes another kind of array once it is compiled, which undoes its readers' code.
  const runs: AssembledRun[] = [];
  for (const group of groups) runs.push(assemble(group, tree, policy));
  return { runs, size: tree.byStart.length + tree.echoes.length };
}

export function groupsOfTrace(spans: readonly Span[]): { tree: Tree; groups: Group[] } {
  const tree = treeOf(spans);
  if (!tree.byStart.every(({ span }) => isOurs(span))) {
    markNestedRepeats(tree);
    markTwinRepeats(tree);
  }
  return { tree, groups: groupRuns(tree) };
}

function assemble(group: Group, tree: Tree, policy: Policy): AssembledRun {
  const { anchor, members, ended, ours } = group;
  const { span } = anchor ?? (members[0] as Node);
  const report = anchor?.span.report ?? (ours ? undefined : reportNear(group));
  const name = nameRun(group, policy);
  const children = childrenOf(group, tree);
  const start = span.start;
  const end = anchor ? span.end : members.reduce((last, node) => Math.max(last, node.span.end), start);

  const context = { prices: policy.prices, rules: policy.forClass(name.taskClass), origin: start };
  const all: Step[] = [];
  for (const node of members) {
    if (node.span.call) all.push(stepOf(node, children.of(node)?.index ?? -1, context));
  }
  numberAttempts(all);
  if (!ours) markCacheMisses(all, policy.prices, start);
  const totals = reconcile(group, children, all);
  const steps = all.some(isReturnedLease) ? all.filter((step) => !isReturnedLease(step)) : all;
  const workers: Worker[] = [];
  for (const child of children.list) {
    workers.push({
      name: child.name,
      service: child.service === child.parent?.service ? undefined : child.service,
      parent: child.parent?.index ?? -1,
      startMs: msBetween(start, child.start),
      durationMs: msBetween(child.start, child.end),
    });
  }
  const events: RunEvent[] = [];
  if (report) for (const { name, atMs } of report.events) events.push({ name, atMs: msBetween(start, atMs) });

  const run: RunRecord = {
    traceId: span.traceId,
    spanId: hexOf(group.id),
    taskClass: name.taskClass,
    taskId: name.taskId,
    jobId: name.jobId,
    tenant: name.tenant,
    user: name.user,
    entryPoint: name.entryPoint,
    service: name.service,
    serviceVersion: name.serviceVersion,
    startedAt: start,
    durationMs: msBetween(start, end),
    status: ended === "no" ? "incomplete" : statusOf(anchor?.span ?? (members.at(-1) as Node).span),
    exceeded: report?.exceeded ?? "",
    success: report?.success,
    ceilings: report?.ceilings ?? {},
    cost: totals.cost,
    estimatedCost: totals.estimatedCost,
    costUnknown: hidesModelCalls(group, totals) || undefined,
    unpricedCalls: totals.unpricedCalls,
    unpricedTokens: totals.unpricedTokens,
    looseCalls: steps.reduce((count, step) => (step.basis === "loose" ? count + 1 : count), 0),
    tokens: totals.tokens,
    modelCalls: totals.modelCalls,
    toolCalls: totals.toolCalls,
    retries: totals.retries,
    reflections: totals.reflections,
    refusals: totals.refusals,
    fanOut: Math.max(report?.fanOut ?? 0, fanOutOf(steps, workers)),
    pathologies: [],
    shadow: report?.shadow && shadowOf(report.shadow, { cost: totals.cost, steps, events }),
    steps,
    workers,
    events,
  };
  return { run, report, ended, ours };
}

/**
 * We see every call of our own runs, but another instrumentation may show none. Only priced tools outside
 * any agent, as on a tool server, have a cost that is known without one.
 */
const hidesModelCalls = ({ ours, members }: Group, { modelCalls, cost }: Totals): boolean =>
  !ours && modelCalls === 0 && (cost === 0 || members.some(({ agent, chain }) => agent ?? chain));

function shadowOf(
  { reasons, exceeded, atStake }: NonNullable<RunReport["shadow"]>,
  run: Pick<RunRecord, "cost" | "steps" | "events">,
): ShadowFinding | undefined {
  const listed = reasons.split(",");
  const verdict = shadowVerdict(listed, exceeded);
  return verdict && { ...verdict, atStake: atStake >= 0 ? atStake : spentAfter(listed, run) };
}

const isReturnedLease = ({ type, cost }: Step): boolean => type === "lease" && cost <= 0;

/** A score is set on whichever span is at hand when it becomes known. */
const reportNear = ({ anchor, members }: Group): RunReport | undefined =>
  anchor?.top.span.report ?? members.findLast(({ span }) => span.report)?.span.report;

function statusOf({ report, outcome }: Span): RunRecord["status"] {
  const status = report?.status;
  if (status === "exhausted" || status === "error") return status;
  if (outcome === "error") return "error";
  return status === "degraded" ? status : "ok";
}

/** Fills in a run's pathologies. What the agent found in steps that were not sampled is taken on trust. */
export function detect(
  { run, report, ours }: AssembledRun,
  policy: Policy,
  baseline: Baseline | undefined,
): void {
  const verification = ours ? report?.unverified === true : policy.forClass(run.taskClass).reserve > 0;
  run.pathologies = findPathologies(run, baseline, { verification });
  if (!report?.pathologies) return;
  for (const kind of PATHOLOGY_KINDS) {
    if (report.pathologies.includes(kind) && !run.pathologies.some((found) => found.kind === kind)) {
      run.pathologies.push(reportedFinding(kind, run.taskClass));
    }
  }
}

const reportedFinding = (kind: Finding["kind"], subject: string): Finding => ({
  kind,
  subject,
  steps: [],
  cost: 0,
  message: "The agent reported this, but the spans that show it were not received.",
});
