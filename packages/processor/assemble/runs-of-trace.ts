import {
  fanOutOf,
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
import { isOurs, type RunReport, type RunTotals, type Span } from "../dialects/index.ts";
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
import { workersOf } from "./workers.ts";

export interface AssembledRun extends Pick<Group, "ended" | "ours"> {
  /** Its status is `incomplete` while it has not ended, and its pathologies are left for `detect`. */
  run: RunRecord;
  report: RunReport | undefined;
}

/** The runs in the spans of one trace, however often and in whatever order each span was given. */
export function runsOfTrace(spans: readonly Span[], policy: Policy): { runs: AssembledRun[]; size: number } {
  const { tree, groups } = groupsOfTrace(spans);
  // Lists are filled in loops here. V8 changes the kind of array that `map` gives when it optimises the caller, and
  // would then throw away the optimised code of everything that reads the list.
  const runs: AssembledRun[] = [];
  for (const group of groups) runs.push(assemble(group, tree, policy));
  return { runs, size: tree.byStart.length + tree.crossReferences.length };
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
  const drafts = workersOf(group, tree);
  const start = span.start;
  const end = anchor ? span.end : members.reduce((last, node) => Math.max(last, node.span.end), start);

  const context = { prices: policy.prices, rules: policy.forClass(name.taskClass), runStart: start };
  const all: Step[] = [];
  for (const node of members) {
    if (node.span.call) all.push(stepOf(node, drafts.of(node)?.index ?? -1, context));
  }
  numberAttempts(all);
  if (!ours) markCacheMisses(all, policy.prices, start);
  const totals = reconcile(group, drafts, all);
  const steps = all.some(isReturnedLease) ? all.filter((step) => !isReturnedLease(step)) : all;
  const workers: Worker[] = [];
  for (const draft of drafts.list) {
    workers.push({
      name: draft.name,
      service: draft.service === draft.parent?.service ? undefined : draft.service,
      parent: draft.parent?.index ?? -1,
      startMs: msBetween(start, draft.start),
      durationMs: msBetween(draft.start, draft.end),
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
const hidesModelCalls = ({ ours, members }: Group, { modelCalls, cost }: RunTotals): boolean =>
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
