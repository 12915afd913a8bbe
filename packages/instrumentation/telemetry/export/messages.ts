import type { MessagePort } from "node:worker_threads";
import type { Batch } from "./sender.ts";
import type { Target } from "./settings.ts";

/** The export thread's `workerData`. */
export interface ThreadData {
  port: MessagePort;
  /** Shared memory, since an exiting process can wait on it but receives no more events. */
  counters: Int32Array;
}

/** Indexes into `counters`. */
export const UNSENT = 0;
export const DRAINS_DONE = 1;

export type ToThread = { target: Target; batch: Batch } | { drain: number };

export type FromThread = { drained: number } | { warning: string } | { print: string };
