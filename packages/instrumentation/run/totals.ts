import {
  allTokens,
  RECEIPT_COUNTS,
  REFLECTION,
  RETRIES,
  type Receipt,
  type Step,
  TOOL_CALLS,
} from "../../core/index.ts";

/** Counts of a run's steps, its child runs' included. Money and tokens are in the ledger. */
export class Totals {
  modelCalls = 0;
  toolCalls = 0;
  retries = 0;
  reflections = 0;
  refusals = 0;
  estimatedCost = 0;
  unpricedCalls = 0;
  unpricedTokens = 0;

  /** Adds the steps that a worker in another process took. */
  addReceipt(receipt: Receipt): void {
    for (const name of RECEIPT_COUNTS) this[name] += receipt[name];
    this.toolCalls += receipt.spent[TOOL_CALLS];
    this.retries += receipt.spent[RETRIES];
    this.estimatedCost += receipt.estimated;
  }

  add(step: Step): void {
    if (step.outcome === "refused") {
      this.refusals++;
      return;
    }
    if (step.type === "model") this.modelCalls++;
    if (step.type === "tool") this.toolCalls++;
    if (step.attempt > 1) this.retries++;
    if (step.kind === REFLECTION) this.reflections++;
    if (step.basis === "estimated") this.estimatedCost += step.cost;
    if (step.basis === "unpriced") {
      this.unpricedCalls++;
      this.unpricedTokens += allTokens(step.tokens);
    }
  }
}
