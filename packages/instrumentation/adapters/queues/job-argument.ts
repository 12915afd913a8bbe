import { bind } from "../../run/bind.ts";
import type { Runtime } from "../../run/runtime.ts";

export type Enqueue = (this: unknown, ...args: unknown[]) => unknown;

/** Wraps a method that queues the first function among its arguments. */
export const bindingJob = (runtime: Runtime, enqueue: Enqueue): Enqueue =>
  function (...args) {
    const at = args.findIndex((arg) => typeof arg === "function");
    if (at >= 0) args[at] = bind(runtime, args[at] as Enqueue);
    return enqueue.apply(this, args);
  };
