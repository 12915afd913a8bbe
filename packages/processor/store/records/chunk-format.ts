/** The format that chunks are written in. */
export const FORMAT = 2;

/** Some runs, packed. Format 1, which has no number, lacks providers, price facts, unknown costs and shares. */
export interface Chunk {
  format?: number;
  names: string;
  runs: Uint8Array;
}

/** The bits of a step's first number, above its type, outcome and basis. */
export const HAS = { tokens: 1 << 6, provider: 1 << 7, priceFacts: 1 << 8, gist: 1 << 9 };

/** The bits of the number that follows a run's price version. */
export const RUN_HAS = { unknownCost: 1, taskId: 2, shadow: 4, jobId: 8 };

/** A step is stored with its place in each of these lists. */
export const STEP_TYPES = ["model", "tool", "lease"] as const;
export const OUTCOMES = ["ok", "error", "refused"] as const;
export const BASES = ["measured", "estimated", "unpriced", "loose"] as const;

/** Each run begins with its length. */
export const LENGTH_BYTES = 4;
