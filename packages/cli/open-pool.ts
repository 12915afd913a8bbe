import { existsSync } from "node:fs";
import { hostname } from "node:os";
import type { Command } from "commander";
import { type Policy, readMoney } from "../core/index.ts";
import { locatePool, openPool, type Pool } from "../pool/index.ts";
import { readPolicy } from "./read-policy.ts";
import { optionParser } from "./terminal/index.ts";

export interface PoolOptions {
  config?: string;
}

export const addPoolOptions = (command: Command): Command =>
  command.option(
    "--config <file>",
    "the policy, which says where the pool is (default: $RUNLEDGER_CONFIG, else runledger.yaml)",
  );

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
      `There is no pool at ${location.path}, and the policy here needs none. Name the agents' policy with --config, ` +
        "and set RUNLEDGER_DATA or RUNLEDGER_REDIS_URL as they do.",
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
