import type { Command } from "commander";
import { formatUsd, type Nanos, type Policy, toNanos } from "../../core/index.ts";
import {
  allCounters,
  countersFor,
  fullestFirst,
  type LimitUse,
  type Subjects,
  topUp,
  useOf,
  windowName,
} from "../../pool/index.ts";
import { origin, type PoolOptions, usdOption, withPool } from "../open-pool.ts";
import { configOption } from "../read-policy.ts";
import { figures, print, printJsonList, table, words } from "../terminal/index.ts";

interface Options extends PoolOptions {
  tenant?: string;
  user?: string;
  class?: string;
  json?: boolean;
}

const HELP = `
Examples:
  runledger limits                               every limit in use, the fullest first
  runledger limits --tenant acme --json          one tenant's, for a program
  runledger limits add --tenant acme --usd 50    $50 more until the window ends

Exit code: 0; 2 for bad usage, or a pool that cannot be reached.`;

const addOptions = (command: Command) =>
  command
    .addOption(configOption())
    .option("--tenant <name>", "this tenant's limits")
    .option("--user <name>", "this user's limits")
    .option("--class <name>", "this task class's limits, or with --tenant or --user theirs within it")
    .option("--json", "print JSON");

export function define(command: Command): void {
  addOptions(command).enablePositionalOptions().addHelpText("after", HELP).action(show);
  addOptions(command.command("add"))
    .description("Raise a limit until its current window ends.")
    .requiredOption("--usd <amount>", "how much to add", usdOption)
    .option("--window <window>", "which limit, if there are several: hour, day, week, month, or such as 12h")
    .action((_, add: Command) => addTo(add.optsWithGlobals()));
}

const subjectsIn = ({ tenant, user, class: taskClass }: Options): Subjects => ({ tenant, user, taskClass });

function requireLimits({ limits, source }: Policy): void {
  if (limits.length > 0) return;
  throw new Error(`${source.file ?? "The policy"} has no limits. Name the agents' policy with --config.`);
}

const show = (options: Options) =>
  withPool(options, async (pool, policy) => {
    requireLimits(policy);
    const subjects = subjectsIn(options);
    const named = Object.values(subjects).some((name) => name !== undefined);
    const uses = await useOf(pool, named ? countersFor(policy, subjects) : await allCounters(pool, policy));
    await printUses(uses.sort(fullestFirst), options);
  });

const addTo = (options: Options & { usd: Nanos; window?: string }) =>
  withPool(options, async (pool, policy) => {
    requireLimits(policy);
    const { tenant, user, class: taskClass, window, usd } = options;
    if (tenant !== undefined && user !== undefined)
      throw new Error("Top up a tenant or a user, not both at once.");
    const per = tenant !== undefined ? "tenant" : user !== undefined ? "user" : "taskClass";
    if (per === "taskClass" && taskClass === undefined)
      throw new Error("Say whose limit to raise, with --tenant, --user or --class.");
    const theirs = countersFor(policy, subjectsIn(options)).filter(({ limit }) => limit.per === per);
    const inWindow = theirs.filter(
      ({ limit }) => window === undefined || windowName(limit) === window.toLowerCase(),
    );
    // A limit within a class is raised only when that class is named.
    const exact = inWindow.filter(({ limit }) => limit.taskClass === taskClass);
    const [counter, rival] =
      per === "taskClass" || (taskClass === undefined && exact.length === 0) ? inWindow : exact;
    if (!counter || rival) {
      const choices = theirs.map(
        ({ limit }) => `--window ${windowName(limit)}${limit.taskClass ? ` --class ${limit.taskClass}` : ""}`,
      );
      const advice = choices.length > 0 ? ` Add one of: ${choices.join(", ")}.` : "";
      throw new Error(
        `${rival ? "Several limits" : "No limit"} per ${per} ${rival ? "match" : "matches"}.${advice}`,
      );
    }
    await topUp(pool, counter, usd, origin());
    await printUses(await useOf(pool, [counter]), options);
  });

function printUses(uses: LimitUse[], { json }: Options): Promise<void> {
  if (json) return printJsonList(uses);
  if (uses.length === 0) return print("Nothing has been spent under a limit in its current window.\n");
  const money = (usd: number) => (usd === Infinity ? "no limit" : formatUsd(toNanos(usd)));
  const columns = [
    ...words("per", "name", "window"),
    ...figures("limit", "spent", "left"),
    ...words("resets", ""),
  ];
  const rows = uses.map((use) => [
    use.per,
    use.name,
    use.taskClass === undefined ? use.window : `${use.window}, in ${use.taskClass}`,
    ...[use.usd, use.spentUsd, use.remainingUsd].map(money),
    use.resetsAt.replace(/(:00)?\.000Z$/, "Z"),
    use.estimatedUsd > 0 ? `${money(use.estimatedUsd)} of it estimated` : "",
  ]);
  return print(table(columns, rows));
}
