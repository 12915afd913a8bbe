import type { Interceptor } from "../../gate/call.ts";
import { isBoundTo } from "../../run/bind.ts";
import type { Runtime } from "../../run/runtime.ts";
import { scopeOf } from "../../run/scope.ts";

/** A run may leave a few calls behind, such as one for a title. More look like other people's jobs. */
const TOLERATED = 4;

/** Names the fix for a queue that runs every job in its first caller's context, which we cannot prevent. */
export function noticeLateCalls(runtime: Runtime): Interceptor {
  /** For each finished run, and each request that called a model before it answered, the work begun since. */
  const late = new WeakMap<object, Set<object>>();

  function add(owner: object, work: object, what: string): void {
    const seen = late.get(owner) ?? new Set();
    late.set(owner, seen);
    if (seen.size > TOLERATED || seen.add(work).size <= TOLERATED) return;
    runtime.warnings.once(
      "late calls",
      `a finished run ${what} keeps receiving steps, and its tenant is charged for them. If they are other runs' jobs in a queue or ` +
        'pool, queue each as bind(job), with bind from "runledger". If they are its own, await them, or bind them too.',
    );
  }

  function see(): void {
    const context = runtime.telemetry.activeContext();
    const { run, entry } = scopeOf(context);
    if (run && [run.boundary, run.root.boundary].includes("withRun")) {
      if (!run.isOpen && !isBoundTo(context, run)) add(run, {}, `of class "${run.labels.taskClass}"`);
    } else if (entry && !entry.answered) {
      late.set(entry, new Set());
    } else if (entry && late.has(entry) && !isBoundTo(context, entry)) {
      // An agent's loop is one piece of work, however many calls it makes.
      add(entry, run?.root ?? {}, `of a request to ${entry.entryPoint}`);
    }
  }

  return (next) => (call) => {
    see();
    return next(call);
  };
}
