import { type Resume, resumeHere } from "../../run/bind.ts";
import type { Runtime } from "../../run/runtime.ts";
import type { ExportsHook } from "../loading/hook.ts";

interface Queue {
  /** Each method that adds a task takes it as its last argument. */
  _tasks: Partial<Record<"push" | "unshift" | "insertBefore", (...args: object[]) => unknown>>;
  /** The tasks that are being worked on, in the order that they started. */
  workersList(): object[];
}

type Create = (worker: unknown, ...rest: unknown[]) => Queue;
type Exports = { queue: Create; priorityQueue: Create; default?: Exports };

function keepingRuns(runtime: Runtime, create: Create): Create {
  return (worker, ...rest) => {
    if (typeof worker !== "function") return create(worker, ...rest);
    const queuedFrom = new WeakMap<object, Resume>();
    const resumed = (...args: unknown[]) => {
      const resume = queuedFrom.get(queue.workersList().at(-1) as object);
      return resume ? resume(() => worker(...args)) : worker(...args);
    };
    // This is how the library tells an async function from one that takes a callback.
    Object.defineProperty(resumed, Symbol.toStringTag, { value: Reflect.get(worker, Symbol.toStringTag) });
    const queue = create(resumed, ...rest);
    const tasks = queue._tasks ?? {};
    for (const name of ["push", "unshift", "insertBefore"] as const) {
      const add = tasks[name];
      if (!add) continue;
      tasks[name] = (...args) => {
        queuedFrom.set(args.at(-1) as object, resumeHere(runtime));
        return add.apply(tasks, args);
      };
    }
    return queue;
  };
}

/** A cargo is left alone, since one call of its worker serves many runs. */
export const asyncQueues = (runtime: Runtime): ExportsHook[] => [
  {
    package: "async",
    files: ["dist/async.js"],
    patch(exports: Exports) {
      for (const each of [exports, exports.default ?? []].flat()) {
        each.queue = keepingRuns(runtime, each.queue);
        each.priorityQueue = keepingRuns(runtime, each.priorityQueue);
      }
    },
  },
  {
    package: "async",
    files: ["queue.js", "priorityQueue.js"],
    patch: (create: Create) => keepingRuns(runtime, create),
  },
];
