import { respellKind, toNanos } from "../../core/index.ts";
import { runTool } from "../run/run-tool.ts";
import type { Runtime } from "../run/runtime.ts";
import { inOwnRun } from "../run/supervise.ts";
import { METERED } from "../run/tool-run.ts";

/**
 * The options of `meteredTool`. Those that are left out come from the policy's entry for the tool.
 *
 * @example
 * const check = meteredTool("run_tests", runTests, { usd: 0.01, kind: "verification" });
 */
export interface ToolOptions {
  /** The price of one call, in dollars. */
  usd?: number | undefined;
  /** The step kind of its calls, such as `verification`. */
  kind?: string | undefined;
}

/** @param started Registers Runledger and gives the runtime. Defining a tool must not do that yet, so only a call does. */
export function meteredTool<Args extends unknown[], Result>(
  started: () => Runtime,
  name: string,
  fn: (...args: Args) => Result,
  { usd, kind: written }: ToolOptions = {},
): (...args: Args) => Promise<Awaited<Result>> {
  if (usd !== undefined && !(Number.isFinite(usd) && usd >= 0)) {
    throw new RangeError(`The price of ${name} must be a number of dollars, 0 or more, not ${usd}.`);
  }
  const price = usd === undefined ? undefined : toNanos(usd);
  const kind = written && respellKind(written);

  return async function (this: unknown, ...args: Args): Promise<Awaited<Result>> {
    const runtime = started();
    const execute = async (): Promise<Awaited<Result>> => await fn.apply(this, args);
    const tool = { name, args: args.length === 1 ? args[0] : args, seenBy: METERED, price, kind };
    const around = runtime.runOf() ?? runtime.conversations.expecting(name, tool.args);
    if (around) return runTool(runtime, around, tool, execute);

    const run = runtime.openRun({ boundary: "call" });
    return inOwnRun(runtime, run, () => runTool(runtime, run, tool, execute));
  };
}
