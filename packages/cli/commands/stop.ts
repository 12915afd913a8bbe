import type { Command } from "commander";
import { printable } from "../../core/index.ts";
import { stop, targetInWords } from "../../pool/index.ts";
import {
  addTargetOptions,
  origin,
  requireOpenRun,
  type TargetOptions,
  targetOf,
  withPool,
} from "../open-pool.ts";
import { print } from "../terminal/index.ts";

const HELP = `
Examples:
  runledger stop 53995c3f42cd8ad8     one run, with its workers
  runledger stop --tenant acme        its open runs and its new ones, until \`runledger resume\`
  runledger stop --all

It takes effect within two seconds. A run ends with exceeded: "stopped" and its partial result.
Exit code: 0; 2 for bad usage, a run that is not open, or a pool that cannot be reached.`;

export function define(command: Command): void {
  addTargetOptions(command)
    .argument("[run]", "a run's id, from `runledger runs` or an alert")
    .addHelpText("after", HELP)
    .action(run);
}

async function run(runId: string | undefined, options: TargetOptions): Promise<void> {
  const group = targetOf(options);
  if ((runId === undefined) === (group === undefined))
    throw new Error("Say what to stop: either a run's id, or --class, --tenant, --user or --all.");
  await withPool(options, async (pool) => {
    const target = group ?? { runId: (await requireOpenRun(pool, runId as string)).runId };
    await stop(pool, target, origin());
    await print(
      `${printable(`Stopped ${targetInWords(target)}${group ? ", until `runledger resume`" : ""}.`)}\n`,
    );
  });
}
