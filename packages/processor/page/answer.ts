import { StoreUnavailable } from "../store/index.ts";
import { BadQuery } from "./query.ts";

/** A whole HTTP response, in a form that can pass between threads. */
export interface Answer {
  status: number;
  type: string;
  body: string | Buffer;
}

export const asJson = (value: unknown, status = 200): Answer => ({
  status,
  type: "application/json",
  body: JSON.stringify(value),
});

/** The page shows `error` as it is. */
export const failure = (status: number, error: string): Answer => asJson({ error }, status);

/** Rethrows any other error. */
export function orFailure(error: unknown): Answer {
  if (error instanceof BadQuery) return failure(400, error.message);
  if (error instanceof StoreUnavailable) return failure(503, error.message);
  throw error;
}
