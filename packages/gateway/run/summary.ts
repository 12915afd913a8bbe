import {
  allTokens,
  type Reason,
  type RunStatus,
  type Step,
  type Tokens,
  tokensOf,
  toUsd,
  USD,
} from "../../core/index.ts";
import type { Run } from "../../instrumentation/internal.ts";

interface Share {
  name: string;
  calls: number;
  tokens: number;
  usd: number;
}

/** What a command cost. */
export interface Summary {
  runId: string;
  traceId: string;
  taskClass: string;
  mode: "enforce" | "shadow";
  status: RunStatus;
  /** The ceiling that exhausted the run, and why. In shadow mode, the one that would have. */
  exceeded: string | undefined;
  cause: string | undefined;
  reasons: Reason[];
  usd: number;
  /** The part of `usd` that is an estimate, for lack of a call's usage or of its model's own price. */
  estimatedUsd: number;
  /** What may be billed on top of those estimates. It counted against the ceiling. */
  heldUsd: number;
  ceilingUsd: number | undefined;
  tokens: Tokens;
  modelCalls: number;
  unpricedCalls: number;
  toolCalls: number;
  refusals: number;
  ms: number;
  /** Dearest first. */
  models: Share[];
  tools: Share[];
}

export function summaryOf({ id, traceId, labels, ledger, trajectory, spent }: Run): Summary {
  const { totals, steps } = trajectory;
  const { outcome, account, policy, enforced } = ledger;
  const { modelCalls, unpricedCalls, toolCalls, refusals } = totals;
  return {
    runId: id,
    traceId,
    taskClass: labels.taskClass,
    mode: policy.mode,
    status: enforced ? outcome.status : "ok",
    exceeded: outcome.exceeded?.ceiling,
    cause: outcome.exceeded?.cause,
    reasons: outcome.reasons,
    usd: spent.usd,
    estimatedUsd: toUsd(totals.estimatedCost),
    heldUsd: toUsd(account.unconfirmed[USD]),
    ceilingUsd: account.limit[USD] === Infinity ? undefined : toUsd(account.limit[USD]),
    tokens: tokensOf(account.spent),
    modelCalls,
    unpricedCalls,
    toolCalls,
    refusals,
    ms: Math.round(spent.ms),
    models: sharesOf(steps, "model"),
    tools: sharesOf(steps, "tool"),
  };
}

function sharesOf(steps: readonly Step[], wanted: Step["type"]): Share[] {
  const sums = new Map<string, { calls: number; tokens: number; cost: number }>();
  for (const { type, name, outcome, tokens, cost } of steps) {
    if (type !== wanted || outcome === "refused") continue;
    const sum = sums.get(name) ?? { calls: 0, tokens: 0, cost: 0 };
    sums.set(name, { calls: sum.calls + 1, tokens: sum.tokens + allTokens(tokens), cost: sum.cost + cost });
  }
  return [...sums]
    .map(([name, { cost, ...counts }]) => ({ name, ...counts, usd: toUsd(cost) }))
    .sort((a, b) => b.usd - a.usd);
}
