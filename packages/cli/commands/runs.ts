import type { Command } from "commander";
import { formatUsd, printable, toNanos } from "../../core/index.ts";
import { actionsIn, openRunsIn, type Pool, standingStops, targetInWords } from "../../pool/index.ts";
import { type PoolOptions, withPool } from "../open-pool.ts";
import { configOption } from "../read-policy.ts";
import { figures, print, printJsonList, table, words } from "../terminal/index.ts";

interface Options extends PoolOptions {
  class?: string;
  tenant?: string;
  actions?: boolean;
  json?: boolean;
}

const HELP = `
Examples:
  runledger runs                     the paused runs first, then the dearest
  runledger runs --tenant acme --json
  runledger runs --actions           who stopped, resumed, granted or topped up what

Agents list their runs if the policy has limits, atCeiling: ask or control: true.
Exit code: 0; 2 for bad usage, or a pool that cannot be reached.`;

export function define(command: Command): void {
  command
    .addOption(configOption())
    .option("--class <name>", "only this task class")
    .option("--tenant <name>", "only this tenant")
    .option("--actions", "list what operators have done in the last year instead")
    .option("--json", "print JSON")
    .addHelpText("after", HELP)
    .action((options: Options) =>
      withPool(options, (pool) => (options.actions ? showActions : showRuns)(pool, options)),
    );
}

const money = (usd: number | undefined) => (usd === undefined ? "" : formatUsd(toNanos(usd)));
const toSecond = (time: string) => time.replace(/\.\d+Z$/, "Z");

async function showRuns(pool: Pool, options: Options): Promise<void> {
  const runs = (await openRunsIn(pool)).filter(
    ({ taskClass, tenant }) =>
      (options.class ?? taskClass) === taskClass && (options.tenant ?? tenant) === tenant,
  );
  if (options.json) return printJsonList(runs);
  const rows = runs.map((run) => [
    ...[run.runId, run.taskClass, run.tenant, money(run.usd), money(run.ceilingUsd), toSecond(run.startedAt)],
    run.pausedUntil
      ? `paused until ${toSecond(run.pausedUntil)}`
      : run.parentRunId
        ? `works for ${run.parentRunId}`
        : "open",
  ]);
  const columns = [
    ...words("run", "class", "tenant"),
    ...figures("spent", "ceiling"),
    ...words("started", "state"),
  ];
  await print(rows.length === 0 ? "No run is open.\n" : table(columns, rows));
  for (const { target, at } of await standingStops(pool))
    await print(`${printable(`Stopped since ${toSecond(at)}: ${targetInWords(target)}`)}\n`);
}

async function showActions(pool: Pool, { json }: Options): Promise<void> {
  const actions = await actionsIn(pool, 12);
  if (json) return printJsonList(actions);
  const rows = actions.map(({ at, action, target, usd, origin }) => [
    toSecond(at),
    action,
    target,
    money(usd),
    origin,
  ]);
  await print(
    rows.length === 0
      ? "Nothing has been done.\n"
      : table([...words("time", "action", "of"), ...figures("usd"), ...words("origin")], rows),
  );
}
