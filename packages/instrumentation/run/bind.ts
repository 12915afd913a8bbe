import { type Context, createContextKey } from "@opentelemetry/api";
import type { Runtime } from "./runtime.ts";
import { type Scope, scopeOf } from "./scope.ts";

const BOUND_TO = createContextKey("runledger.bound-to");

/** Whether this work was tied to that run or request on purpose, and so may well outlast it. */
export function isBoundTo(context: Context, owner: object): boolean {
  const bound = context.getValue(BOUND_TO) as Scope | undefined;
  return bound?.run === owner || bound?.entry === owner;
}

/** Calls a function from the place in a run where this was made, which may be outside any run. */
export type Resume = <T>(fn: () => T) => T;

/** Remembers where the calling code stands. It carries only our own context, and none of the host's other stores. */
export function resumeHere(runtime: Runtime): Resume {
  const context = runtime.telemetry.activeContext();
  const scope = scopeOf(context);
  if (scope.run || scope.entry)
    return (fn) => runtime.telemetry.withContext(context.setValue(BOUND_TO, scope), fn);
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
