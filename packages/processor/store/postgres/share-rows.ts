import { addTokens } from "../../../core/index.ts";
import type { ModelShare } from "../records/index.ts";
import { amountsOf, asText } from "./column-values.ts";

/** The bits of `serves`, which say whether a row counts when runs are grouped by model, by provider or by both. */
export const SERVES = { model: 1, provider: 2, both: 4 };

const SUMS = ["cost", "estimatedCost", "unpricedCalls", "unpricedTokens", "looseCalls", "steps"] as const;

/**
 * What a run spent on each model of each provider. A run must count once in a group, so where it used two models of one
 * provider, or one model through two, their sum is a row too.
 */
export function shareRows(shares: ModelShare[]) {
  const pairs = shares.map((share) => ({ share, serves: SERVES.both }));
  const sums: typeof pairs = [];
  for (const dimension of ["model", "provider"] as const) {
    const groups = new Map<string, typeof pairs>(shares.map((share) => [share[dimension], []]));
    for (const pair of pairs) groups.get(pair.share[dimension])?.push(pair);
    for (const alike of groups.values()) {
      if (alike.length > 1)
        sums.push({ share: alike.map(({ share }) => share).reduce(plus), serves: SERVES[dimension] });
      else for (const pair of alike) pair.serves |= SERVES[dimension];
    }
  }
  return [...pairs, ...sums].map(({ share, serves }) =>
    Object.assign(amountsOf(share), {
      steps: share.steps,
      serves,
      model: asText(share.model),
      provider: asText(share.provider),
    }),
  );
}

function plus(a: ModelShare, b: ModelShare): ModelShare {
  const sum = { ...a, tokens: { ...a.tokens } };
  for (const name of SUMS) sum[name] += b[name];
  addTokens(sum.tokens, b.tokens);
  return sum;
}
