import { type Finding, formatUsd, type PriceBook, type Step } from "../../core/index.ts";
import { priceStep } from "../assemble/index.ts";
import { type StoredRun, withPrices } from "../store/index.ts";

/**
 * The run with its model calls at these prices, as of when each was made. Tools keep their prices. Undefined if nothing
 * changes.
 */
export function repriceRun(run: StoredRun, prices: PriceBook): StoredRun | undefined {
  const ownPrices = onlyFromPolicy(prices);
  const repriced = withPrices(run, (step) => {
    const { stated, tokens } = step.priceFacts ?? {};
    // The cost of a reply that was lost does not follow from its tokens.
    if (stated && tokens === "estimated") return undefined;
    // A stated cost may cover what its span does not count, so only a price that someone wrote down replaces it.
    return priceStep(step, stated ? ownPrices : prices, run.startedAt + step.startMs);
  });
  if (!repriced) return undefined;
  const pathologies = run.pathologies.map((finding) => scaled(finding, run.steps, repriced.steps));
  return { ...repriced, pathologies, priceVersion: prices.version };
}

const onlyFromPolicy = (prices: PriceBook): PriceBook => ({
  version: prices.version,
  find(query) {
    const price = prices.find(query);
    return price?.match === "override" || price?.match === "alias" ? price : undefined;
  },
});

/** A finding's cost is some part of its steps', and moves with them. */
function scaled(finding: Finding, before: Step[], after: Step[]): Finding {
  const costIn = (steps: Step[]) => finding.steps.reduce((sum, index) => sum + (steps[index]?.cost ?? 0), 0);
  const [from, to] = [costIn(before), costIn(after)];
  if (from === to) return finding;
  const cost = from > 0 ? Math.round((finding.cost * to) / from) : to;
  return {
    ...finding,
    cost,
    message: finding.message.replace(formatUsd(finding.cost), () => formatUsd(cost)),
  };
}
