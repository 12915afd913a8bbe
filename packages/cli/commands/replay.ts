import type { Command } from "commander";
import { formatKept, readCount } from "../../core/index.ts";
import { Replayer, type ReplayTotals } from "../../processor/index.ts";
import { readPolicy } from "../read-policy.ts";
import { addRunSourceOptions, type RunSourceOptions, shareOption } from "../run-options.ts";
import { withRuns } from "../run-source.ts";
import { optionParser, print, printJson, tracked } from "../terminal/index.ts";
import { replayJson, replayText } from "../tune/replay-output.ts";

interface Options extends RunSourceOptions {
  policy?: string;
  keep?: number;
  limit: number;
  json?: boolean;
}

const HELP = `
Examples:
  runledger replay --policy next.yaml --since 7d            on last week's runs in the store
  runledger replay --policy next.yaml evals/ --keep 95%     fail a build if it cuts too many successes

Each recorded step goes through the same admission code as a live one, and nothing is sent. A run is cut if
it would be stopped, or made to answer, before its end. It is degraded if it gets there with steps changed
or left out. Replay cannot know what an agent would do after that.
Exit code: 0; 1 when --keep fails; 2 for bad usage or input.`;

export function define(command: Command): void {
  addRunSourceOptions(command.option("--policy <file>", "the policy to try (default: that of --config)"))
    .option("--keep <share>", "exit 1 unless this share of the successful runs gets to its end", shareOption)
    .option("--limit <rows>", "list at most this many runs; JSON has all", optionParser(readCount), 10)
    .option("--json", "print JSON")
    .addHelpText("after", HELP)
    .action(run);
}

async function run(files: string[], options: Options): Promise<void> {
  const path = options.policy ?? options.config;
  const policy = readPolicy(path);
  const { file } = policy.source;
  if (!file)
    throw new Error(
      "There is no policy to replay. Name one with --policy, or write one with `runledger suggest`.",
    );

  const replayer = new Replayer(policy);
  await withRuns(files, { ...options, config: options.config ?? path }, async ({ runs, filter, size }) => {
    for await (const page of tracked("Replaying", runs.records(filter), size))
      for (const run of page) replayer.add(run);
  });
  if (replayer.total.runs === 0)
    throw new Error(
      "None of the runs has steps to replay: their traces were not sampled, or their steps are no longer kept.",
    );
  await (options.json ? printJson(replayJson(replayer, file)) : print(replayText(replayer, options.limit)));
  if (options.keep !== undefined) checkKept(replayer.total, options.keep);
}

function checkKept({ successesKept, verdicts, runs }: ReplayTotals, keep: number): void {
  const kept = successesKept ?? 1 - verdicts.cut / runs;
  if (kept >= keep - 1e-9) return;
  const which =
    successesKept === undefined ? "all runs (none is known to have succeeded)" : "the successful runs";
  process.stderr.write(
    `The policy keeps ${formatKept(kept)} of ${which}, under the ${formatKept(keep)} of --keep.\n`,
  );
  process.exitCode = 1;
}
