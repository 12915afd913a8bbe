import { basename, resolve } from "node:path";
import { POLICY_VARIABLE, VERIFICATION } from "../../core/index.ts";
import {
  atDeadline,
  processRunledger,
  providersIn,
  type RunNaming,
  takeUpProcessLease,
} from "../../instrumentation/internal.ts";
import { type Summary, summaryOf } from "../run/summary.ts";
import { childEnvironment } from "./child-environment.ts";
import { serveRun } from "./gate-server.ts";
import { type Exit, ProcessTree } from "./process-tree.ts";

export interface CommandResult extends Exit {
  /** The wall-clock ceiling or an operator ended the command. */
  outOfTime: boolean;
  summary: Summary;
}

/** Runs a command, and all that it starts, as one run. Rejects with the system's error if it cannot start. */
export async function runCommand(program: string, args: string[], naming: RunNaming): Promise<CommandResult> {
  const providers = providersIn(process.env);
  const { runtime, gate, leases, exec: outer } = processRunledger();
  runtime.telemetry.start();
  takeUpProcessLease(leases);
  // Only the program's name: its arguments may hold a prompt or a key.
  const run = runtime.openRun({ ...naming, boundary: "exec", entryPoint: basename(program) });
  const { source, pool } = run.policy;
  if (naming.id !== undefined && !pool.url && !run.policy.usesPool) {
    runtime.warnings.once(
      "id",
      "--id resumes a budget only through a pool. Without RUNLEDGER_REDIS_URL, or limits or control in the policy, this run starts afresh.",
    );
  }
  const server = await serveRun(gate, run, [...new Set([...providers.values()].map(({ origin }) => origin))]);
  const env = childEnvironment(process.env, providers, {
    ...server.routes,
    labels: run.labels,
    outer: outer?.link,
  });
  if (source.file && source.file !== POLICY_VARIABLE) env.RUNLEDGER_CONFIG = resolve(source.file);

  const tree = new ProcessTree(program, args, env);
  let ending: Promise<void> | undefined;
  const cancelDeadline = atDeadline(run, VERIFICATION, "the command", () => {
    ending = tree.end();
  });
  run.stopped.listen(() => {
    if (run.exceeded?.ceiling === "stopped") ending ??= tree.end();
  });
  let exit: Exit | undefined;
  try {
    exit = await tree.exited;
  } finally {
    cancelDeadline?.();
    await ending;
    // A process that outlives the command keeps running, and from here on its model calls fail.
    await server.close();
    run.end(exit?.code === 0 ? undefined : { error: undefined });
    run.parent?.end();
    await Promise.all([run.settling, run.parent?.settling]);
  }
  return { ...exit, outOfTime: ending !== undefined, summary: summaryOf(run) };
}
