import { allTokens, type RunRecord, type Step } from "../../../core/index.ts";

type Price = Pick<Step, "cost" | "basis">;

/** The run with some steps at other prices, and its totals moved by as much. Undefined if no price differs. */
export function withPrices<Run extends RunRecord>(
  run: Run,
  priceOf: (step: Step) => Price | undefined,
): Run | undefined {
  const changed = { ...run };
  const addsUp = run.steps.reduce((sum, step) => sum + step.cost, 0) === run.cost;
  const steps = run.steps.map((step) => {
    const price = priceOf(step);
    if (!price || (price.cost === step.cost && price.basis === step.basis)) return step;
    const priced = { ...step, cost: price.cost, basis: price.basis };
    // Totals that the agent reported do not rest on what we made of another instrumentation's spans.
    const counted = step.basis === "unpriced" ? changed.unpricedCalls > 0 : addsUp || step.priceFacts?.stated;
    if (counted) book(changed, step, -1);
    if (counted) book(changed, priced, 1);
    return priced;
  });
  if (steps.every((step, index) => step === run.steps[index])) return undefined;
  return { ...changed, steps, looseCalls: steps.filter(({ basis }) => basis === "loose").length };
}

function book(run: RunRecord, { cost, basis, tokens }: Step, sign: 1 | -1): void {
  run.cost = Math.max(0, run.cost + sign * cost);
  if (basis === "estimated") run.estimatedCost = Math.max(0, run.estimatedCost + sign * cost);
  if (basis !== "unpriced") return;
  run.unpricedCalls += sign;
  run.unpricedTokens = Math.max(0, run.unpricedTokens + sign * allTokens(tokens));
}

/** A step's start moves with its run's, so it is known by the rest. */
const keyOf = ({ type, name, outcome, durationMs, tokens }: Step): string =>
  `${type} ${outcome} ${durationMs} ${tokens.input} ${tokens.cacheRead} ${tokens.cacheWrite} ${tokens.output} ${tokens.reasoning} ${name}`;

/**
 * A run that late spans have revised or merged, with each step that was stored before at the price that it had.
 * Undefined if no price differs.
 */
export function withEarlierPrices<Run extends RunRecord>(
  run: Run,
  earlier: readonly RunRecord[],
): Run | undefined {
  const known = new Map<string, Step[]>();
  for (const { steps, taskClass } of earlier) {
    for (const step of steps) {
      // A tool's price is its task class's, and a lease's cost is what is left of it.
      if (step.type === "lease" || (step.type === "tool" && taskClass !== run.taskClass)) continue;
      const key = keyOf(step);
      if (!known.get(key)?.push(step)) known.set(key, [step]);
    }
  }
  for (const alike of known.values()) alike.reverse();
  return withPrices(run, (step) => {
    const before = known.get(keyOf(step))?.pop();
    return (before?.provider ?? step.provider) === step.provider ? before : undefined;
  });
}
