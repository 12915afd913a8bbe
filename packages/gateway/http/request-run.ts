import type { Context } from "@opentelemetry/api";
import type { Gate, HttpCall, Run } from "../../instrumentation/internal.ts";

/** One request's stay in a run. */
export interface Visit {
  /** The context that its step is taken in. */
  context: Context;
  /** Undefined until the gate has found its conversation. */
  run?: Run | undefined;
  /** For that conversation. */
  labels?: HttpCall["labels"];
  /** Is called when the client has had its answer. */
  end(failed: boolean): void;
}

/** What differs between the gate of `exec`, which has one run, and a standing one, which has many. */
export interface Site {
  gate: Gate;
  /** Finds the run of a request that is to be paid for. One that has no model is always given a run. */
  visit(model: string | undefined): Visit;
}
