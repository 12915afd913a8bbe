import { PATHOLOGY_KINDS, type RunRecord, type RunSummary } from "../../../core/index.ts";

/** The figures that a run has, and each of its shares too. */
export type Spend = Pick<
  RunSummary,
  "cost" | "estimatedCost" | "unpricedCalls" | "unpricedTokens" | "looseCalls" | "tokens"
>;

/** What one run spent on one model of one provider. */
export interface ModelShare extends Spend {
  model: string;
  provider: string;
  steps: number;
}

export interface StoredSummary extends RunSummary {
  /** Which price list the costs come from. */
  priceVersion: string;
}

/** A run with either its steps or, once retention has deleted those, what they spent on each model. */
export interface KeptRun extends RunRecord {
  shares?: ModelShare[] | undefined;
}

export type StoredRun = KeptRun & StoredSummary;

/** Whether the run was refused a step or stopped by a ceiling. */
export const wasRefused = (run: RunSummary): boolean => run.refusals > 0 || run.status === "exhausted";

/** A sender whose clock is ahead must not keep its runs in every window to come. */
export const endOf = (run: RunSummary, storedAt: number): number =>
  Math.min(run.startedAt + run.durationMs, storedAt);

/** 53 bits of an id: what one number holds. Samples are the runs whose trace ids have the lowest of these. */
export function hashId(id: string): number {
  let low = 0x811c9dc5;
  let high = 0x2545f491;
  for (let i = 0; i < id.length; i++) {
    low = Math.imul(low ^ id.charCodeAt(i), 0x9e3779b1);
    low ^= low >>> 15;
    high = Math.imul(high ^ low, 0x85ebca6b);
    high ^= high >>> 13;
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

/** A bit for each of `PATHOLOGY_KINDS` that the run shows. */
export function pathologyBits({ pathologies }: RunSummary): number {
  let bits = 0;
  for (const { kind } of pathologies) bits |= 1 << PATHOLOGY_KINDS.indexOf(kind);
  return bits;
}
