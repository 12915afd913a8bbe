import { type Resume, resumeHere } from "../../run/bind.ts";
import type { Runtime } from "../../run/runtime.ts";
import type { ExportsHook } from "../loading/hook.ts";

/** What the queue holds in place of the caller's value. */
interface Job {
  value: unknown;
  resume: Resume;
}

interface Queue {
  push(value: unknown, done?: unknown): unknown;
  unshift(value: unknown, done?: unknown): unknown;
  getQueue?(): unknown[];
  error?(handler: unknown): void;
}

type Create = ((...args: unknown[]) => Queue) & { promise?: Create };

/** The worker is the first argument, or the second if the first is its `this`. */
function keepingRuns(runtime: Runtime, create: Create): Create {
  return (...args) => {
    const at = typeof args[0] === "function" ? 0 : 1;
    const worker = args[at];
    if (typeof worker !== "function") return create(...args);
    args[at] = function (this: unknown, { value, resume }: Job, ...rest: unknown[]) {
      return resume(() => worker.call(this, value, ...rest));
    };
    const queue = create(...args);
    const { push, unshift, getQueue, error } = queue;
    const job = (value: unknown): Job => ({ value, resume: resumeHere(runtime) });
    queue.push = (value, done) => push(job(value), done);
    queue.unshift = (value, done) => unshift(job(value), done);
    if (getQueue) queue.getQueue = () => getQueue().map((each) => (each as Job).value);
    if (error)
      queue.error = (handler) =>
        error(
          typeof handler === "function" ? (cause: unknown, of?: Job) => handler(cause, of?.value) : handler,
        );
    return queue;
  };
}

export const fastq = (runtime: Runtime): ExportsHook => ({
  package: "fastq",
  files: ["queue.js"],
  patch(create: Create) {
    // In place, for a module that has imported fastq already.
    if (create.promise) create.promise = keepingRuns(runtime, create.promise);
    return Object.assign(keepingRuns(runtime, create), create);
  },
});
