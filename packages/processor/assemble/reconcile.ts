import { type Nanos, noTokens, type Step } from "../../core/index.ts";
import { isOurs, type RunTotals } from "../dialects/index.ts";
import type { Group } from "./group.ts";
import type { Node } from "./node.ts";
import { addStep, combine, noTotals } from "./totals.ts";
import type { WorkerDraft, WorkerDrafts } from "./workers.ts";

const add = (a: number, b: number): number => a + b;

/**
 * Adds up a run, whose `steps` are those of its members that have a call. Our runs also report their own totals,
 * which hold when steps are missing. The estimate on a lease that was never settled gives way to what its worker
 * is seen to have spent, so this lowers the cost of lease steps.
 */
export function reconcile(group: Group, drafts: WorkerDrafts, steps: Step[]): RunTotals {
  const own = group.ours ? group.anchor?.span.report?.totals : undefined;
  const shared = drafts.list.length > 0 || steps.some(isUnsettled);
  const reported = shared ? withWorkers(own, group, drafts, steps) : own && copyOf(own);
  const seen = noTotals();
  for (const step of steps) addStep(seen, step);
  if (!reported) return seen;
  if (own) priceReplaced(reported, group, steps);

  // Another instrumentation's spans may stand in for ours that were not sampled. Our ledger priced those calls.
  const standIns =
    own &&
    seen.modelCalls <= reported.modelCalls &&
    group.members.some(({ span }) => span.call && !isOurs(span));
  combine(reported, standIns ? { ...noTotals(), toolCalls: seen.toolCalls } : seen, Math.max);
  return reported;
}

/** A run's report has an unpriced call where another instrumentation's span has given us its usage. */
function priceReplaced(reported: RunTotals, { members }: Group, steps: Step[]): void {
  let at = 0;
  for (const { span, replaces } of members) {
    const step = span.call && steps[at++];
    if (!step || !replaces) continue;
    const asReported = noTotals();
    addStep(asReported, { ...step, cost: 0, basis: "unpriced", tokens: replaces.call?.tokens ?? noTokens() });
    addStep(reported, step);
    combine(reported, asReported, (a, b) => Math.max(0, a - b));
  }
}

const isUnsettled = ({ type, cost, outcome }: Step): boolean =>
  type === "lease" && (cost > 0 || outcome === "error");

function copyOf(totals: RunTotals): RunTotals {
  const copy = noTotals();
  combine(copy, totals, add);
  return copy;
}

/** The reports of a run and of its workers, each spend once, and the steps that are in no report. */
function withWorkers(
  own: RunTotals | undefined,
  { members }: Group,
  drafts: WorkerDrafts,
  steps: Step[],
): RunTotals {
  const reported = own ? copyOf(own) : noTotals();
  const nodes = members.filter(({ span }) => span.call);
  const leases = new Map<string, Step>();
  steps.forEach((step, i) => {
    if (isUnsettled(step)) leases.set((nodes[i] as Node).span.id, step);
  });
  // For each worker, whether its spend is in a report that has been added.
  const covered: boolean[] = [];
  const isCovered = (worker: number): boolean => (worker < 0 ? own !== undefined : covered[worker] === true);
  const claims: [lease: Step, spent: Nanos][] = [];
  for (const draft of drafts.list) {
    const lease = leases.get(leaseOf(draft));
    const inParent = !lease && isCovered(draft.parent?.index ?? -1);
    if (draft.report && !inParent) combine(reported, draft.report.totals, add);
    if (lease) claims.push([lease, draft.report?.totals.cost ?? 0]);
    covered.push(inParent || draft.report !== undefined);
  }

  /** Takes up to `amount` off these leases' estimates. With `returned`, workers' reports count it, so the cost falls too. */
  const release = (from: Iterable<Step>, amount: Nanos, returned: boolean): void => {
    let left = amount;
    for (const lease of from) {
      const part = Math.min(lease.cost, left);
      left -= part;
      lease.cost -= part;
      if (!isCovered(lease.worker)) continue;
      if (returned) reported.cost -= part;
      reported.estimatedCost -= part;
    }
  };
  if (leases.size > 0) {
    // What a worker spent beyond its lease, it drew from the pool.
    const drawn = claims.reduce((sum, [lease, spent]) => sum + Math.max(0, spent - lease.cost), 0);
    release(
      claims.map(([lease]) => lease),
      Number.POSITIVE_INFINITY,
      true,
    );
    release(
      [...leases.values()].filter((lease) => lease.name === "pool"),
      drawn,
      true,
    );
    // A worker that died sent steps but no span of its own. They were paid from a lease that stays spent.
    release(leases.values(), costOfLostWorkers(steps, drafts), false);
  }
  for (const step of steps) if (!isCovered(step.worker)) addStep(reported, step);
  return reported;
}

/** A worker inside another worker has the same lease above it, but only the outer one draws on it. */
function leaseOf({ report, node, parent }: WorkerDraft): string {
  const above = node?.lease === parent?.node?.lease ? undefined : node?.lease;
  return report ? report.leaseId || (above?.span.id ?? "") : "";
}

const costOfLostWorkers = (steps: Step[], { list }: WorkerDrafts): number =>
  steps.reduce(
    (sum, { worker, type, cost }) =>
      type !== "lease" && list[worker]?.node === undefined && worker >= 0 ? sum + cost : sum,
    0,
  );
