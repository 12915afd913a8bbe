import { addTokens, allTokens, type Nanos, noTokens, type RunRecord, type Tokens } from "../../core/index.ts";

/** What one run spent on one model. */
interface ModelShare {
  model: string;
  cost: Nanos;
  estimatedCost: Nanos;
  unpricedCalls: number;
  unpricedTokens: number;
  looseCalls: number;
  tokens: Tokens;
  steps: number;
}

const emptyShare = (model: string): ModelShare => ({
  model,
  cost: 0,
  estimatedCost: 0,
  unpricedCalls: 0,
  unpricedTokens: 0,
  looseCalls: 0,
  tokens: noTokens(),
  steps: 0,
});

/**
 * Splits a run by model. So that the shares add up to the run, tool prices go under `(tools)`, and what
 * no step accounts for (leases, unsampled runs) under `(unknown)`.
 */
export function modelShares(run: RunRecord): ModelShare[] {
  const shares: ModelShare[] = [];
  // Most runs have one model, and need no table.
  let byModel: Map<string, ModelShare> | undefined;
  let share: ModelShare | undefined;
  for (const step of run.steps) {
    if (step.outcome === "refused" || step.type === "lease") continue;
    if (step.type === "tool" && step.cost === 0) continue;
    const model = step.type === "tool" ? "(tools)" : step.name;
    if (share && share.model !== model) {
      byModel ??= new Map();
      share = byModel.set(share.model, share).get(model);
    }
    if (!share) {
      share = emptyShare(model);
      shares.push(share);
    }
    share.steps++;
    share.cost += step.cost;
    addTokens(share.tokens, step.tokens);
    if (step.basis === "estimated") share.estimatedCost += step.cost;
    if (step.basis === "loose") share.looseCalls++;
    if (step.basis === "unpriced") {
      share.unpricedCalls++;
      share.unpricedTokens += allTokens(step.tokens);
    }
  }
  const rest = remainder(run, shares);
  if (rest) shares.push(rest);
  return shares;
}

function remainder(run: RunRecord, shares: ModelShare[]): ModelShare | undefined {
  let cost = run.cost;
  let tokens = allTokens(run.tokens);
  for (const share of shares) {
    cost -= share.cost;
    tokens -= allTokens(share.tokens);
  }
  if (cost <= 0 && tokens <= 0) return undefined;
  const left = (of: (part: ModelShare | RunRecord) => number) =>
    Math.max(0, of(run) - shares.reduce((sum, share) => sum + of(share), 0));
  return {
    model: "(unknown)",
    cost: left((part) => part.cost),
    estimatedCost: left((part) => part.estimatedCost),
    unpricedCalls: left((part) => part.unpricedCalls),
    unpricedTokens: left((part) => part.unpricedTokens),
    looseCalls: 0,
    tokens: {
      input: left((part) => part.tokens.input),
      cacheRead: left((part) => part.tokens.cacheRead),
      cacheWrite: left((part) => part.tokens.cacheWrite),
      output: left((part) => part.tokens.output),
      reasoning: left((part) => part.tokens.reasoning),
    },
    steps: 0,
  };
}

/** A share's numbers, in the order of `AMOUNTS`. */
export function amountsOf(share: ModelShare): number[] {
  const { tokens } = share;
  return [
    share.cost,
    share.estimatedCost,
    share.unpricedCalls,
    share.unpricedTokens,
    share.looseCalls,
    tokens.input,
    tokens.cacheRead,
    tokens.cacheWrite,
    tokens.output,
    tokens.reasoning,
    allTokens(tokens),
    share.steps,
  ];
}
