import { allInput, allTokens, type RunRecord } from "../../../core/index.ts";
import { CLOCKS, shadowLabel } from "../questions/index.ts";
import { endOf, hashId, pathologyBits, type Spend, shadowCode, wasRefused } from "../records/index.ts";

/** A run's texts, in the order of `LABELS`. */
export const labelsOf = (run: RunRecord, priceVersion: string): string[] => [
  run.taskClass,
  run.tenant,
  run.user,
  run.entryPoint,
  run.service,
  run.serviceVersion,
  run.status,
  run.exceeded,
  priceVersion,
  run.jobId ?? "",
  shadowLabel(run),
];

/** The numbers that are kept for each run, and for each model of a run. */
export const AMOUNTS = [
  "cost",
  "estimatedCost",
  "unpricedCalls",
  "unpricedTokens",
  "looseCalls",
  "input",
  "cacheRead",
  "cacheWrite",
  "output",
  "reasoning",
  "tokens",
  "steps",
] as const;

export const NUMBERS = [
  ...AMOUNTS,
  ...CLOCKS,
  "durationMs",
  "retries",
  "reflections",
  "fanOut",
  "workers",
  "inputPerCall",
  "refused",
  "pathologies",
  "ceilingUsd",
  "costUnknown",
  "shadow",
  "atStake",
  // Runs are found by scanning these, so writing needs no index.
  "traceHash",
  "spanHash",
  "traceHead",
  "spanHead",
] as const;
export type NumberColumn = (typeof NUMBERS)[number];

/** Few enough that their number is stored in four bytes. */
export const HEAD_DIGITS = 7;

/** The first hex digits of an id, as a number that keeps their order. */
export const idHead = (id: string): number => Number.parseInt(id.slice(0, HEAD_DIGITS), 16);

/** A run's numbers that follow its amounts in `NUMBERS`. NaN stands for "none". */
export function otherNumbersOf(run: RunRecord, storedAt: number): number[] {
  return [
    run.startedAt,
    endOf(run, storedAt),
    storedAt,
    run.durationMs,
    run.retries,
    run.reflections,
    run.fanOut,
    run.workers.length,
    run.modelCalls > 0 ? allInput(run.tokens) / run.modelCalls : Number.NaN,
    wasRefused(run) ? 1 : 0,
    pathologyBits(run),
    run.ceilings.usd ?? Number.NaN,
    run.costUnknown ? 1 : 0,
    shadowCode(run),
    run.shadow?.atStake ?? 0,
    hashId(run.traceId),
    hashId(run.spanId),
    idHead(run.traceId),
    idHead(run.spanId),
  ];
}

/** The amounts of a run or a share, in the order of `AMOUNTS`. */
export function amountsOf(spend: Spend, steps: number): number[] {
  const { tokens } = spend;
  return [
    spend.cost,
    spend.estimatedCost,
    spend.unpricedCalls,
    spend.unpricedTokens,
    spend.looseCalls,
    tokens.input,
    tokens.cacheRead,
    tokens.cacheWrite,
    tokens.output,
    tokens.reasoning,
    allTokens(tokens),
    steps,
  ];
}
