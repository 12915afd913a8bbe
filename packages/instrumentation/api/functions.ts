import type { LimitUse, Subjects } from "../../pool/index.ts";
import { gateCommands, type SendCommand } from "../adapters/bedrock/client.ts";
import type { Gate } from "../gate/gate.ts";
import { bind } from "../run/bind.ts";
import { inStep, type StepOptions } from "../run/step.ts";
import { confidenceGate, type GateAttempt, type GateOptions } from "./confidence-gate.ts";
import { meteredTool, type ToolOptions } from "./metered-tool.ts";
import type { Parts } from "./parts.ts";
import { type RetryOptions, retry } from "./retry.ts";
import { handleOf, type RunHandle } from "./run-handle.ts";
import { type RunOptions, withRun } from "./with-run.ts";

type Work<T, Args extends unknown[] = []> = (...args: Args) => T | PromiseLike<T>;

export interface StepFunction {
  /** Gives `options.fallback` if the step is skipped, or is refused while the run can go on. */
  <T, Fallback>(kind: string, fn: Work<T>, options: StepOptions<Fallback>): Promise<T | Fallback>;
  /** Gives undefined if the ladder skips reflection. */
  <T>(kind: "reflection", fn: Work<T>): Promise<T | undefined>;
  /** Rejects with a `BudgetExceededError` if a call inside is refused. */
  <T>(kind: string, fn: Work<T>): Promise<T>;
}

/** A misspelt name would read as "under no limit". */
function checkSubjects(subjects: Subjects): void {
  const { tenant, user, taskClass } = Object(subjects);
  const given = [tenant, user, taskClass].filter((name) => name !== undefined);
  if (given.length > 0 && given.every((name) => typeof name === "string")) return;
  throw new TypeError(
    'remainingFor takes a tenant, user or taskClass as text, as in remainingFor({ tenant: "acme" }).',
  );
}

/**
 * The functions that the package exports, on one runtime.
 *
 * @param register Is called by each that can be the first to need the gate.
 */
export function publicFunctions(parts: Parts & { gate: Gate }, register: () => void) {
  const { runtime, gate } = parts;
  const registered = () => {
    register();
    return runtime;
  };
  return {
    async withRun<T>(options: RunOptions, fn: Work<T, [run: RunHandle]>) {
      register();
      return withRun(parts, options, fn);
    },
    currentRun(): RunHandle | undefined {
      const run = runtime.runOf();
      return run && handleOf(parts, run);
    },
    bind: <This, Args extends unknown[], Result>(fn: (this: This, ...args: Args) => Result) =>
      bind(runtime, fn),
    async remainingFor(subjects: Subjects): Promise<LimitUse[]> {
      checkSubjects(subjects);
      register();
      return parts.pools.remainingFor(subjects);
    },
    step: ((kind: string, fn: Work<unknown>, options?: StepOptions<unknown>) =>
      inStep(runtime, kind, fn, options)) as StepFunction,
    meteredTool: <Args extends unknown[], Result>(
      name: string,
      fn: (...args: Args) => Result,
      options?: ToolOptions,
    ) => meteredTool(registered, name, fn, options),
    retry: <T>(fn: Work<T, [attempt: number]>, options?: RetryOptions) => retry(runtime, fn, options),
    confidenceGate: async <T>(options: GateOptions<T>, ask: Work<T, [attempt: GateAttempt<T>]>) =>
      confidenceGate(registered(), options, ask),
    gateBedrock<T extends { send: unknown; middlewareStack: object }>(client: T): T {
      register();
      return Object.assign(client, { send: gateCommands(gate, client.send as SendCommand) });
    },
  };
}
