import { addTokens, allTokens, noTokens, type RunRecord } from "../../../core/index.ts";
import type { KeptRun, ModelShare, Spend } from "./stored-run.ts";

const emptyShare = (model: string, provider: string): ModelShare => ({
  model,
  provider,
  cost: 0,
  estimatedCost: 0,
  unpricedCalls: 0,
  unpricedTokens: 0,
  looseCalls: 0,
  tokens: noTokens(),
  steps: 0,
});

/**
 * Splits a run by model and provider. So that the shares add up to the run, tool prices go under `(tools)`, and what
 * no step accounts for (leases, unsampled runs) under `(unknown)`.
 */
export function modelShares(run: KeptRun): ModelShare[] {
  if (run.shares) return run.shares;
  const shares: ModelShare[] = [];
  // Most runs have one model, and need no table.
  let byModel: Map<string, ModelShare> | undefined;
  let share: ModelShare | undefined;
  for (const step of run.steps) {
    if (step.outcome === "refused" || step.type === "lease") continue;
    if (step.type === "tool" && step.cost === 0) continue;
    const model = step.type === "tool" ? "(tools)" : step.name;
    const provider = step.type === "tool" ? model : (step.provider ?? "");
    if (share && (share.model !== model || share.provider !== provider)) {
      byModel ??= new Map();
      share = byModel.set(`${share.provider}\n${share.model}`, share).get(`${provider}\n${model}`);
    }
    if (!share) {
      share = emptyShare(model, provider);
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
  const left = (of: (part: Spend) => number) =>
    Math.max(0, of(run) - shares.reduce((sum, share) => sum + of(share), 0));
  return {
    model: "(unknown)",
    provider: "(unknown)",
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

/** What is kept of a run for as long as its totals are. */
export const withoutSteps = <Run extends KeptRun>(run: Run): Run => ({
  ...run,
  shares: modelShares(run),
  pathologies: run.pathologies.map((finding) => ({ ...finding, steps: [] })),
  steps: [],
  workers: [],
  events: [],
});
