import { expectLateSteps } from "./late-steps.ts";
import type { Runtime } from "./runtime.ts";
import { scopeOf } from "./scope.ts";

/** Calls a function from the place in a run where this was made, which may be outside any run. */
export type Resume = <T>(fn: () => T) => T;

/** Remembers where the calling code stands. It carries only our own context, and none of the host's other stores. */
export function resumeHere(runtime: Runtime): Resume {
  const context = runtime.telemetry.activeContext();
  const scope = scopeOf(context);
  if (scope.run) return (fn) => runtime.telemetry.withContext(expectLateSteps(context), fn);
  return (fn) => (runtime.scope === scope ? fn() : runtime.telemetry.withContext(context, fn));
}

/** A function that does what `fn` does, in the run that the calling code is in now. */
export function bind<This, Args extends unknown[], Result>(
  runtime: Runtime,
  fn: (this: This, ...args: Args) => Result,
): (this: This, ...args: Args) => Result {
  if (typeof fn !== "function") throw new TypeError("bind takes a function, as in queue.push(bind(job)).");
  const resume = resumeHere(runtime);
  function bound(this: This, ...args: Args) {
    return resume(() => fn.apply(this, args));
  }
  // Some queues go by these to tell a job that takes a callback from one that gives a promise.
  return Object.defineProperties(bound, {
    length: { value: fn.length },
    [Symbol.toStringTag]: { value: Reflect.get(fn, Symbol.toStringTag) },
  });
}
