import type { Context } from "@opentelemetry/api";
import type { HttpCall, Run } from "../../instrumentation/internal.ts";

/** The run that one request is charged to. */
export interface RequestRun {
  /** The context that the request's step is taken in. */
  context: Context;
  /** Undefined for a call that names no run, until the gate has found its conversation. */
  run: Run | undefined;
  /** The class, tenant and user of that conversation. */
  labels?: HttpCall["labels"];
  /** Is called when the client has had its answer. */
  end(failed: boolean): void;
}

/**
 * Finds the run of a request that is to be paid for. It is all that differs between `exec`, which has one run, and
 * `runledger gate`. Paid work that is no model call has no `model`, and is always given a run.
 */
export type FindRun = (model: string | undefined) => RequestRun;
