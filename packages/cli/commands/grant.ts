import type { Command } from "commander";
import { formatUsd, type Nanos } from "../../core/index.ts";
import { grant } from "../../pool/index.ts";
import { origin, type PoolOptions, requireOpenRun, usdOption, withPool } from "../open-pool.ts";
import { configOption } from "../read-policy.ts";
import { print } from "../terminal/index.ts";

const HELP = `
Example:
  runledger grant 53995c3f42cd8ad8 --usd 2

A paused run goes on within two seconds. Its tenant's limits still hold.
Exit code: 0; 2 for bad usage, a run that is not open, or a pool that cannot be reached.`;

export function define(command: Command): void {
  command
    .addOption(configOption())
    .argument("<run>", "a run's id, from `runledger runs` or an alert")
    .requiredOption("--usd <amount>", "how much to add", usdOption)
    .addHelpText("after", HELP)
    .action(run);
}

const run = (id: string, options: PoolOptions & { usd: Nanos }) =>
  withPool(options, async (pool) => {
    const { runId, ceilingUsd } = await requireOpenRun(pool, id);
    if (ceilingUsd === undefined) throw new Error(`Run ${runId} has no usd ceiling to raise.`);
    await grant(pool, runId, options.usd, origin());
    await print(`Granted ${formatUsd(options.usd)} to run ${runId}.\n`);
  });
