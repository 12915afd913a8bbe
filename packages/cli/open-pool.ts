import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { type Command, Option } from "commander";
import { type Policy, readMoney } from "../core/index.ts";
import { findOpenRun, locatePool, type OpenRun, openPool, type Pool, type Target } from "../pool/index.ts";
import { configOption, readPolicy } from "./read-policy.ts";
import { optionParser } from "./terminal/index.ts";

export interface PoolOptions {
  config?: string;
}

export interface TargetOptions extends PoolOptions {
  class?: string;
  tenant?: string;
  user?: string;
  all?: boolean;
}

export const addTargetOptions = (command: Command): Command =>
  command
    .addOption(configOption())
    .option("--class <name>", "the runs of this task class")
    .option("--tenant <name>", "the runs of this tenant")
    .option("--user <name>", "the runs of this user")
    .addOption(new Option("--all", "all runs").conflicts(["class", "tenant", "user"]));

/** Undefined if the options name no runs. */
export function targetOf({ class: taskClass, tenant, user, all }: TargetOptions): Target | undefined {
  const names = [taskClass, tenant, user];
  // An unset shell variable would otherwise stop every run that has no tenant.
  if (names.includes("")) throw new Error("--class, --tenant and --user need a name, and one is empty.");
  return all || names.some(Boolean) ? { taskClass, tenant, user } : undefined;
}

export async function requireOpenRun(pool: Pool, runId: string): Promise<OpenRun> {
  const run = await findOpenRun(pool, runId);
  if (run) return run;
  throw new Error(
    `No open run has the id ${JSON.stringify(runId)}. \`runledger runs\` lists those that are open.`,
  );
}

export const usdOption = optionParser((text) => {
  const usd = readMoney(text);
  if (usd === 0) throw new Error("it must be above zero");
  return usd;
});

/** Who is acting, for the record. */
export const origin = (): string =>
  `command by ${process.env.USER ?? process.env.USERNAME ?? "unknown"}@${hostname()}`;

/** Works on the pool that an agent here would use, and says on standard error which that is. */
export async function withPool(
  options: PoolOptions,
  work: (pool: Pool, policy: Policy) => Promise<void>,
): Promise<void> {
  const policy = readPolicy(options.config);
  const location = locatePool(policy, process.env);
  if (location.type === "memory")
    throw new Error(
      "The policy has `pool: memory`, so each process keeps its own pool and no command can reach it.",
    );
  // A new file would take a stop or a top-up that no agent ever sees.
  if (location.type === "file" && !policy.usesPool && !existsSync(location.path)) {
    throw new Error(
      `There is no pool at ${location.path}, and the policy here needs none. Add \`control: true\` to it, or name the ` +
        "agents' policy with --config and set RUNLEDGER_DATA or RUNLEDGER_REDIS_URL as they do.",
    );
  }
  const pool = openPool(location);
  process.stderr.write(`The pool is ${pool.where}\n`);
  try {
    await work(pool, policy);
  } finally {
    pool.close();
  }
}
