import type { Context } from "@opentelemetry/api";
import type { Lease, Ledger } from "../../core/index.ts";
import type { Boundary } from "./result.ts";

/** Whom a run is charged to. Absent text is "". */
export interface RunLabels {
  taskClass: string;
  taskId?: string | undefined;
  tenant: string;
  user: string;
  entryPoint: string;
}

/** A supervisor in another process, which has leased the run its budget. */
export interface RemoteParent {
  /** Stands where a parent's ledger would, so the lower ceiling holds. */
  readonly ledger: Ledger;
  /** Undefined if it was malformed. */
  readonly lease: Lease | undefined;
  /** The context for the worker's span. */
  within(context: Context): Context;
}

/** What a run is, as opposed to what it does. */
export interface RunIdentity {
  boundary: Boundary;
  labels: RunLabels;
  /** The caller's own id for the run. */
  key?: string | undefined;
  /** The framework's name for the agent whose loop this is. */
  agent?: string | undefined;
  remoteParent?: RemoteParent | undefined;
}
