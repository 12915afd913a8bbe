import type { Command } from "commander";
import { counted, formatCount, formatUsd } from "../../core/index.ts";
import { loadRepricer, openFolder, openPostgres } from "../../processor/index.ts";
import { readPolicy } from "../read-policy.ts";
import { addRunOptions, filterOf, locationOf, type RunSourceOptions } from "../run-options.ts";
import { print, progress } from "../terminal/index.ts";

interface Options extends RunSourceOptions {
  dryRun?: boolean;
}

type Repricing = Awaited<ReturnType<Awaited<ReturnType<typeof loadRepricer>>>>;

const HELP = `
Examples:
  runledger reprice --since 2027-01 --dry-run     what today's policy would change in this year's runs
  runledger reprice --since 2027-01               change it

It prices each stored model call again, as of the day on which it was made. A cost that the agent stated is replaced
only by a price under \`models:\` in the policy. The processor can keep running.
Exit code: 0; 2 for bad usage or input.`;

export function define(command: Command): void {
  addRunOptions(command)
    .option("--dry-run", "only say what would change")
    .addHelpText("after", HELP)
    .action(run);
}

async function run(options: Options): Promise<void> {
  const { dryRun = false } = options;
  const location = locationOf(options);
  const names = "url" in location ? [location.url] : location.folders;
  const filter = filterOf(options);
  const { prices } = readPolicy(options.config);
  const reprice = await loadRepricer();
  for (const name of names) {
    const store = "url" in location ? await openPostgres(name) : openFolder(name);
    const bar = progress("Pricing");
    try {
      const result = await reprice(store, filter, { prices, dryRun, onRun: bar.update });
      bar.done();
      await print(`${names.length > 1 ? `${name}: ` : ""}${inWords(result, dryRun).join("\n")}\n`);
    } finally {
      await store.close();
    }
  }
}

function inWords({ runs, changed, before, after, withoutSteps, unpricedCalls }: Repricing, dryRun: boolean) {
  const lines = [
    changed === 0
      ? `No cost changes in ${counted(runs, "run")}.`
      : `${dryRun ? "Would change" : "Changed"} ${formatCount(changed)} of ${counted(runs, "run")}, from ${formatUsd(before)} to ${formatUsd(after)}.`,
  ];
  if (unpricedCalls > 0)
    lines.push(
      `Still without a price: ${counted(unpricedCalls, "call")}. \`runledger report --by model\` names the models.`,
    );
  if (withoutSteps > 0)
    lines.push(`Left as they were: ${counted(withoutSteps, "run")} whose steps are no longer kept.`);
  return lines;
}
